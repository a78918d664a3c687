/* A driver as this layer sees it: something that answers a message by a deadline. */
#pragma once

#include "api/backends/message.h"

typedef struct {
    api_frame request;
    int64_t deadline;
    size_t reply_limit; /* a longer reply breaks the protocol */
    /* The reply goes into `room` if it fits, and otherwise into the arena. */
    char *room;
    size_t room_size;
    ops_arena *arena;

    api_bytes reply; /* without its length */
} api_trip;

typedef enum {
    API_CHANNEL_UNUSED,
    API_CHANNEL_SOUND,
    API_CHANNEL_BROKEN, /* its next reply could not be trusted */
} api_channel_health;

typedef struct api_channel {
    const char *name; /* for clients to see, so never a command */
    /* Waits for sole use of the driver. API_DRIVER_FAILED if it is down for now. */
    bool (*take)(struct api_channel *channel, int64_t deadline, api_problem *problem);
    /* After any failure but the arena's, the channel is broken. */
    bool (*send)(struct api_channel *channel, api_trip *trip, api_problem *problem);
    void (*give_back)(struct api_channel *channel, api_channel_health health);
    /* In the server's first seconds, waits for the driver's first start to succeed or fail. */
    void (*settle)(struct api_channel *channel);
    /* Why the driver is not up, or "". Never waits. */
    api_pointer (*trouble)(struct api_channel *channel);

    int64_t last_id; /* belongs to whoever holds the channel */
} api_channel;

/* The backends of these drivers, known once each is described. `defaults` is the list for requests
 * that give none, or nullptr. The arguments must outlive the result, which is nullptr without
 * memory. */
struct api_backends *api_backends_new(api_channel *const *channels, int count,
                                      const char *defaults);
void api_backends_free(struct api_backends *backends);

/* Greets a driver that has just started and that nobody else is using. Its first description
 * stands for good. */
bool api_describe_driver(struct api_backends *backends, int index, int64_t deadline,
                         api_problem *problem);

/* API_NOT_READY while a driver is not described; API_UNKNOWN_BACKEND if the defaults are wrong. */
bool api_check_backends(const struct api_backends *backends, api_problem *problem);

/* Sends a verb over a channel that the caller holds, and reads a reply that answers it. */
bool api_converse(api_channel *channel, const char *verb, api_message *message, api_trip *trip,
                  api_problem *problem);

/* API_DRIVER_FAILED, naming the driver. Returns false. */
[[gnu::cold, gnu::format(printf, 3, 4)]] bool
api_fail_driver(api_problem *problem, const api_channel *channel, const char *format, ...);
