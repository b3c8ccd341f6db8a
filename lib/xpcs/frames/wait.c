/* Waiting for files that are still being written. */
#include <time.h>

#include "xpcs/frames/format.h"

enum { POLL_MS = 20 };

static double
seconds(struct timespec time)
{
	return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double
now_s(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return seconds(now);
}

double
xpcs_frame_deadline(const struct frames_options *options, struct timespec changed)
{
	const double idle_s =
		options->trust_dates ? fmax(now_s(CLOCK_REALTIME) - seconds(changed), 0) : 0;

	return now_s(CLOCK_MONOTONIC) + options->patience_s - idle_s;
}

bool
xpcs_frame_wait(double deadline)
{
	if (now_s(CLOCK_MONOTONIC) >= deadline)
		return false;
	nanosleep(&(struct timespec){0, POLL_MS * 1000000L}, NULL);
	return true;
}

ssize_t
xpcs_frame_want(struct input *in, const struct frames_options *options, size_t size,
                struct error *err)
{
	const bool given_up = in->ended;
	ssize_t seen = input_want(in, size, err);
	struct stat status;

	if (given_up || seen < 0 || (size_t)seen >= size || fstat(in->fd, &status) < 0 ||
	    !S_ISREG(status.st_mode))
		return seen;
	for (double deadline = xpcs_frame_deadline(options, status.st_mtim);
	     seen >= 0 && (size_t)seen < size && xpcs_frame_wait(deadline);) {
		const ssize_t before = seen;

		in->ended = false;
		if ((seen = input_want(in, size, err)) > before)
			deadline = now_s(CLOCK_MONOTONIC) + options->patience_s;
	}
	return seen;
}
