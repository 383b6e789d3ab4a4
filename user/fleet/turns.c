#include "fleet/turns.h"

#include <glib.h>

enum {
    TURNS = 4
};

static GMutex lock;
static GCond has_room;
static int taken;

void turn_take(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

    while (taken == TURNS)
        g_cond_wait(&has_room, &lock);
    taken++;
}

void turn_give_back(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

    taken--;
    g_cond_signal(&has_room);
}
