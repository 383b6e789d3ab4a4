#include "agent/lane.h"

#include <event2/event.h>
#include <glib.h>
#include <stdbool.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"

#define ROOM_PATIENCE_S 10.0

enum {
    JOB_LIMIT = CONNECTION_LIMIT / 4,
    MOMENT_US = 100 * 1000,
};

/* It lasts as long as its connection, which libevent does not close before there is an answer. */
struct job {
    struct lane *lane;
    struct connection *connection;
    struct evhttp_request *request;
    struct question question;
    double answered_s;
    struct answer answer;
};

struct lane {
    struct lane_options options;
    GQueue waiting, postponed, sending; /* jobs, oldest first */
    struct job *in_hand;                /* of the thread */
    GThread *thread;
    struct event *made, *retry;
    guint job_count;
    size_t unsent_bytes;
};

static void forget_job(void *context)
{
    struct job *job = context;

    if (g_queue_remove(&job->lane->sending, job))
        job->lane->unsent_bytes -= job->answer.size;
    job->lane->job_count--;
    answer_clear(&job->answer);
    g_free(job);
}

static bool cut_off_slowest(struct lane *lane)
{
    const struct job *oldest = g_queue_peek_head(&lane->sending);

    if (!oldest || now_s() - oldest->answered_s < lane->options.patience_s)
        return false;
    connection_close(oldest->connection);
    return true;
}

static bool make_room(struct lane *lane)
{
    while (lane->unsent_bytes >= lane->options.unsent_bytes_limit) {
        if (!cut_off_slowest(lane))
            return false;
    }
    return true;
}

static struct answer too_busy(void)
{
    return answer_text(HTTP_SERVUNAVAIL, "Too many answers are still being made or fetched. Try again soon.");
}

static void send_job(struct job *job)
{
    job->answered_s = now_s();
    job->lane->unsent_bytes += job->answer.size;
    g_queue_push_tail(&job->lane->sending, job);
    answer_send(&job->answer, job->request);
}

static void postpone(struct job *job)
{
    if (g_queue_is_empty(&job->lane->postponed))
        evtimer_add(job->lane->retry, &(struct timeval){.tv_usec = MOMENT_US});
    g_queue_push_tail(&job->lane->postponed, job);
}

static gpointer make_answer(gpointer context)
{
    struct job *job = context;
    const struct lane *lane = job->lane;

    job->answer = lane->options.make(lane->options.context, &job->question);
    eventfd_write(event_get_fd(lane->made), 1);
    return NULL;
}

static void start_next(struct lane *lane)
{
    for (struct job *job; !lane->in_hand && (job = g_queue_pop_head(&lane->waiting));) {
        if (make_room(lane) && (lane->thread = g_thread_try_new("answer", make_answer, job, NULL))) {
            lane->in_hand = job;
        } else if (now_s() < job->question.asked_s + ROOM_PATIENCE_S) {
            postpone(job);
        } else {
            job->answer = too_busy();
            send_job(job);
        }
    }
}

static struct job *await_job(struct lane *lane)
{
    g_thread_join(g_steal_pointer(&lane->thread));
    return g_steal_pointer(&lane->in_hand);
}

static void on_made(int fd, G_GNUC_UNUSED short what, void *context)
{
    struct lane *lane = context;
    struct job *job = await_job(lane);
    eventfd_t count;

    eventfd_read(fd, &count);
    if (job->answer.status)
        send_job(job);
    else
        postpone(job);
    start_next(lane);
}

static void on_retry(G_GNUC_UNUSED int fd, G_GNUC_UNUSED short what, void *context)
{
    struct lane *lane = context;

    for (struct job *job; (job = g_queue_pop_head(&lane->postponed));)
        g_queue_push_tail(&lane->waiting, job);
    start_next(lane);
}

void lane_add(struct lane *lane, struct connection *connection, struct evhttp_request *request,
              struct question question)
{
    struct job *job;

    if (lane->job_count == JOB_LIMIT && !cut_off_slowest(lane)) {
        struct answer refusal = too_busy();

        answer_send(&refusal, request);
        return;
    }
    job = g_new(struct job, 1);
    *job = (struct job){lane, connection, request, .question = question};
    lane->job_count++;
    connection_reserve(connection, forget_job, job);
    g_queue_push_tail(&lane->waiting, job);
    start_next(lane);
}

struct lane *lane_new(struct event_base *base, const struct lane_options *options)
{
    struct lane *lane = g_new(struct lane, 1);

    *lane = (struct lane){
        *options, .made = event_new(base, eventfd(0, EFD_CLOEXEC), EV_READ | EV_PERSIST, on_made, lane),
        .retry = evtimer_new(base, on_retry, lane)};
    event_add(lane->made, NULL);
    return lane;
}

static void close_all(GQueue *jobs)
{
    for (struct job *job; (job = g_queue_pop_head(jobs));)
        connection_close(job->connection);
}

void lane_free(struct lane *lane)
{
    int made_fd;

    if (!lane)
        return;
    if (lane->in_hand)
        connection_close(await_job(lane)->connection);
    close_all(&lane->waiting);
    close_all(&lane->postponed);
    close_all(&lane->sending);
    made_fd = event_get_fd(lane->made);
    event_free(lane->made);
    close(made_fd);
    event_free(lane->retry);
    g_free(lane);
}
