#include "common/console.h"

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/output.h"
#include "base/report.h"

static const double PROGRESS_DELAY_S = 1.0;
static const double PROGRESS_STEP_S = 0.2;

static const char *program_name;
static bool quiet;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the next two */
static bool progress_shown;
static double progress_due_s;

static double
now_s(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void
erase_progress(void)
{
	if (progress_shown)
		fputs("\r\033[K", stderr);
	progress_shown = false;
}

/* Messages quote the user's data, whose control characters must not reach the terminal. */
void
console_say(const char *text)
{
	char safe[4096];
	size_t size = 0;

	for (; text[size] != '\0' && size < sizeof safe - 1; size++)
		safe[size] =
			(unsigned char)text[size] < ' ' || text[size] == 0x7f ? '?' : text[size];
	safe[size] = '\0';
	pthread_mutex_lock(&lock);
	erase_progress();
	fprintf(stderr, "%s: %s\n", program_name, safe);
	pthread_mutex_unlock(&lock);
}

static void
show_message(enum report_level level, const char *text)
{
	if (level == REPORT_WARNING || !quiet)
		console_say(text);
}

static void
show_progress(const char *unit, uint64_t done, uint64_t total)
{
	pthread_mutex_lock(&lock);
	if (!quiet && now_s() >= progress_due_s) {
		fprintf(stderr, "\r\033[K%s: %" PRIu64, program_name, done);
		if (total > 0)
			fprintf(stderr, " of %" PRIu64, total);
		fprintf(stderr, " %s", unit);
		progress_shown = true;
		progress_due_s = now_s() + PROGRESS_STEP_S;
	}
	if (done == total)
		erase_progress();
	pthread_mutex_unlock(&lock);
}

static void
clean_up(void)
{
	erase_progress();
	output_abandon_all();
}

static void
die_by_signal(int number)
{
	output_abandon_all();
	raise(number);
}

void
console_start(const char *program)
{
	static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGBUS, SIGXCPU};
	const struct sigaction action = {.sa_handler = die_by_signal,
	                                 .sa_flags = (int)SA_RESETHAND};

	program_name = program;
	progress_due_s = now_s() + PROGRESS_DELAY_S;
	report_install((struct report_handlers){show_message,
	                                        isatty(STDERR_FILENO) ? show_progress : NULL});
	atexit(clean_up);
	for (size_t i = 0; i < COUNT_OF(endings); i++) {
		struct sigaction inherited;

		/* What nohup or the shell ignores stays ignored. */
		if (sigaction(endings[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
			sigaction(endings[i], &action, NULL);
	}
	sigaction(SIGPIPE, &action, NULL);
	/* A file size limit then shows as a failed write, which gets a message. */
	signal(SIGXFSZ, SIG_IGN);
}

void
console_quieten(void)
{
	quiet = true;
}
