/* Marks a heap from its roots, and counts each object under one path.
 *
 * The first objects of each path are taken breadth first, which gives a program's skeleton its shortest
 * paths. Whatever is big is put off, and then marked whole, one structure after another. So an object that
 * two of them share always goes to the same one.
 *
 * A running heap is marked in rounds. Lasting objects keep their marks from one to the next, and where one
 * refers to a passing object, the slot is kept as an anchor. The survey is done when a round has fitted
 * between two collections. */
#pragma once

#include "graph/feeder.h"
#include "graph/witnesses.h"

struct marker;

/* Told the bytes counted so far, every few milliseconds. False gives the survey up, with no error. */
typedef bool marking_listener(void *context, uint64_t bytes);

/* Any of its functions may be NULL. */
struct marking_client {
    marking_listener *listener;
    /* Before each round, as objects move between them. `is_first` also when a spoiled survey begins anew.
     * False gives it up. */
    bool (*ask)(void *context, struct witnesses *witnesses, bool is_first);
    /* From holders_find(). */
    void (*hear)(void *context, const struct witnesses *witnesses);
    void *context;
};

struct marker *marker_new(struct feeder *feeder, const struct marking_client *client);
void marker_free(struct marker *marker);

/* On failure nothing may be taken from it. */
bool marker_run(struct marker *marker, GError **error);

/* For the feeder. */
bool marker_is_wanted(struct marker *marker);
bool marker_has_marked(const struct marker *marker, uint64_t address);
void marker_offer(struct marker *marker, const struct root *root, uint64_t address);

const struct marking_client *marker_client(const struct marker *marker);
struct paths *marker_paths(struct marker *marker);
struct witnesses *marker_witnesses(struct marker *marker);
uint64_t marker_unreadable(const struct marker *marker);
