/* A process that we read and never change. Its memory and files are untrusted. */
#pragma once

#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "base/error.h"

struct process;

/* Fails if there is no such process, or we may not read it. Errors do not name the pid. */
struct process *process_open(pid_t pid, GError **error);
void process_free(struct process *process);

pid_t process_pid(const struct process *process);

/* Becomes readable when the process exits, but not when it calls exec. */
int process_exit_fd(const struct process *process);

/* False once the program that was opened has exited or called exec. Its pid then names another: what was read
 * counts only if this is still true afterwards. */
bool process_is_alive(const struct process *process);

/* False again once the new program has exited. */
bool process_has_called_exec(const struct process *process);

/* Whatever was read of a process that has ended may mislead. If it has, says so in place of any other error.
 */
bool process_check_still_runs(const struct process *process, GError **error);

/* All `size` bytes, or false. */
bool process_read(const struct process *process, uint64_t address, void *into, size_t size);

/* Several pieces with one call. Returns how many bytes it read before the first that it could not. */
size_t process_read_pieces(const struct process *process, const struct iovec *from, const struct iovec *into,
                           size_t count);

/* An unsigned integer of 1, 2, 4 or 8 bytes; 0 if it is unreadable. */
uint64_t process_read_uint(const struct process *process, uint64_t address, size_t size);

/* A C string that fits in `size` bytes with its NUL, or false. */
bool process_read_string(const struct process *process, uint64_t address, char *into, size_t size);

/* A read takes the process's lock on its mappings, as does a thread that starts or ends. This prices the
 * calling thread's waits so far as time that they took from the process. */
double process_delay_caused_s(void);

/* As poll(2) of one descriptor, which may be -1. It is no such wait. */
int process_rest(int fd, int milliseconds);

/* Of all its threads; 0 once it has ended. */
double process_cpu_time_s(const struct process *process);
