#include "base/threads.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

/* A turn that comes within some tens of microseconds is not worth falling asleep for. */
enum { LOOKS_BEFORE_SLEEP = 1 << 16 };

struct crew {
	const struct conveyor *steps;
	void *context;
	atomic_int workers;
	atomic_bool stopping;

	pthread_mutex_t intake; /* guards `taken` */
	uint64_t taken;

	pthread_mutex_t outlet; /* guards the rest */
	pthread_cond_t turn;
	_Atomic uint64_t given;
	uint64_t failed_job;
	struct error *err;
};

static void
hand_in(struct crew *crew, int worker, uint64_t job, int status, struct error *err)
{
	const bool ordered = crew->steps->give != NULL;

	for (int i = 0; ordered && i < LOOKS_BEFORE_SLEEP && crew->given != job; i++)
		continue;
	pthread_mutex_lock(&crew->outlet);
	while (ordered && crew->given != job)
		pthread_cond_wait(&crew->turn, &crew->outlet);
	if (ordered && status >= 0 && job < crew->failed_job) {
		pthread_mutex_unlock(&crew->outlet);
		status = crew->steps->give(crew->context, worker, err);
		pthread_mutex_lock(&crew->outlet);
	}
	if (status < 0 && job < crew->failed_job) {
		crew->failed_job = job;
		*crew->err = *err;
		crew->stopping = true;
	}
	crew->given++;
	pthread_cond_broadcast(&crew->turn);
	pthread_mutex_unlock(&crew->outlet);
}

static void *
run_worker(void *argument)
{
	struct crew *crew = argument;
	const int worker = crew->workers++;
	struct error err;

	for (;;) {
		pthread_mutex_lock(&crew->intake);
		int status = crew->stopping ? 0 : crew->steps->take(crew->context, worker, &err);
		const uint64_t job = crew->taken++;
		if (status <= 0)
			crew->stopping = true;
		pthread_mutex_unlock(&crew->intake);

		if (status == 0)
			return NULL;
		if (status > 0)
			status = crew->steps->work(crew->context, worker, &err);
		hand_in(crew, worker, job, status, &err);
	}
}

int
threads_convey(int threads, const struct conveyor *steps, void *context, struct error *err)
{
	struct crew crew = {
		.steps = steps,
		.context = context,
		.intake = PTHREAD_MUTEX_INITIALIZER,
		.outlet = PTHREAD_MUTEX_INITIALIZER,
		.turn = PTHREAD_COND_INITIALIZER,
		.failed_job = UINT64_MAX,
		.err = err,
	};
	pthread_t others[THREADS_MAX];
	int started = 0;

	/* A thread that cannot start only costs time: the rest do its share. */
	while (started < threads - 1 && started < THREADS_MAX &&
	       pthread_create(&others[started], NULL, run_worker, &crew) == 0)
		started++;
	run_worker(&crew);
	while (started > 0)
		pthread_join(others[--started], NULL);
	return crew.failed_job == UINT64_MAX ? 0 : -1;
}

struct loop {
	threads_task *task;
	void *context;
	size_t count;
	size_t next;
	size_t index[THREADS_MAX];
};

static int
take_index(void *context, int worker, struct error *err)
{
	struct loop *loop = context;

	(void)err;
	loop->index[worker] = loop->next;
	return loop->next++ < loop->count;
}

static int
run_task(void *context, int worker, struct error *err)
{
	const struct loop *loop = context;

	return loop->task(loop->context, loop->index[worker], worker, err);
}

int
threads_for(int threads, size_t count, threads_task *task, void *context, struct error *err)
{
	static const struct conveyor steps = {take_index, run_task, NULL};
	struct loop loop = {.task = task, .context = context, .count = count};

	return threads_convey(count < (size_t)threads ? (int)count : threads, &steps, &loop, err);
}
