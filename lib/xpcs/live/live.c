#include "xpcs/live/live.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/output.h"
#include "base/report.h"
#include "xpcs/experiment.h"
#include "xpcs/live/engine.h"
#include "xpcs/norm/bias.h"

/* The first delay that is reported.  Each later report needs twice that of the last. */
static const double DELAY_S = 2;

/* A picture may be drawn again after so many times the time that it took. */
static const double PICTURE_REST = 10;

/* One reading of the run. */
struct pass {
	struct xpcs_map_options map;
	struct xpcs_mapper *mapper;
	struct live_engine engine;
};

struct live {
	const struct live_options *options;
	struct pass *pass;
	struct xpcs_qmap qmap; /* only for a result file or a table other than g2 */
	struct result *out;    /* of the g2 tables */
	int threads;
	bool replaces, rereadable, follows;
	/*
	 * A result waits for the next delivery: in case it is the last, or so that a finished file
	 * is read on meanwhile.
	 */
	bool due;
	uint32_t frames_shown;
	double period_s;
	double next_picture_s;
	double cpu_s, delay_s, delay_told_s;
};

bool
xpcs_live_replaces(const char *output)
{
	struct stat status;

	return output != NULL && strcmp(output, "-") != 0 && strcmp(output, "/dev/stdout") != 0 &&
	       (stat(output, &status) < 0 || S_ISREG(status.st_mode));
}

static double
seconds_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool
shows_g2(const struct live_options *options)
{
	return !options->result_file && options->table == XPCS_TABLE_G2;
}

static int
open_g2(struct live *live, struct error *err)
{
	if (live->out == NULL)
		live->out =
			xpcs_open_table(XPCS_G2_COLUMNS " frames", false,
		                        live->pass->engine.layout.axes, live->options->output, err);
	return live->out == NULL ? -1 : 0;
}

static int
write_g2(struct live *live, const struct xpcs_products *products, struct error *err)
{
	if (open_g2(live, err) < 0 || xpcs_write_g2_rows(products, true, live->out, err) < 0)
		return -1;
	if (!live->replaces)
		return result_flush(live->out, err);
	struct result *finished = live->out;
	live->out = NULL;
	return result_close(finished, 0, err);
}

static int
write_product(struct live *live, const struct bin_sums *sums, struct xpcs_products *products,
              struct error *err)
{
	const struct live_options *options = live->options;
	const struct live_engine *engine = &live->pass->engine;
	const char *start_time = kv_get(engine->header, "xpcs.start_time");
	struct buffer history = {0};

	if (shows_g2(options))
		return write_g2(live, products, err);
	if (xpcs_engine_side_products(engine, products, err) < 0)
		return -1;
	if (!options->result_file)
		return xpcs_write_table(products, options->table, options->output, err);
	if (start_time == NULL)
		start_time = kv_get(engine->header, XPCS_STATED_START);
	xpcs_history(engine->header, &history);
	products->history = buffer_string(&history);
	products->start_time = start_time != NULL ? start_time : "";
	const int status = xpcs_write_result_file(
		options->output, options->layout,
		&(struct xpcs_result_contents){products, engine->header, sums, &engine->run}, err);
	buffer_free(&history);
	return status;
}

/* In a process of its own, since a file that this one has read could not be replaced again. */
static int
draw(struct live *live, bool quietly, struct error *err)
{
	char *const words[] = {"kv-plot",
	                       "-o",
	                       (char *)live->options->picture,
	                       "--",
	                       (char *)live->options->output,
	                       NULL};
	const double start_s = seconds_on(CLOCK_MONOTONIC);
	posix_spawn_file_actions_t actions;
	pid_t child;
	int status;

	posix_spawn_file_actions_init(&actions);
	if (quietly)
		posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	const int failure = posix_spawnp(&child, words[0], &actions, NULL, words, environ);
	posix_spawn_file_actions_destroy(&actions);
	errno = failure;
	if (failure != 0 || waitpid(child, &status, 0) < 0)
		return error_system(err, "--plot: cannot run kv-plot");
	if (status != 0)
		return error_set(err, "--plot: kv-plot failed, but %s is complete",
		                 live->options->output);
	live->next_picture_s = start_s + PICTURE_REST * (seconds_on(CLOCK_MONOTONIC) - start_s);
	return 0;
}

/* Write the result, unless that was done for these frames.  Only the `last` one warns. */
static int
show(struct live *live, bool last, struct error *err)
{
	const struct live_options *options = live->options;
	const struct live_engine *engine = &live->pass->engine;
	const struct xpcs_run *run = &engine->run;
	struct xpcs_products products = {.period_s = live->period_s, .qmap = &live->qmap};
	const struct sums_settings so_far = {.dpl = options->settings.dpl};
	struct tau_plan plan = {0};
	struct bin_sums sums = {0};
	int status = 0;

	if (xpcs_sums_plan(&plan, run->frames == engine->length ? &options->settings : &so_far, run,
	                   err) < 0 ||
	    xpcs_bin_sums_init(&sums, &engine->layout, &plan, err) < 0 ||
	    xpcs_engine_sums(engine, &sums, err) < 0 ||
	    xpcs_bin_sums_finish(&sums, run, options->table == XPCS_TABLE_G2_SEGMENTS,
	                         live->threads, &products, err) < 0 ||
	    (live->frames_shown < run->frames && (write_product(live, &sums, &products, err) < 0 ||
	                                          (live->replaces && output_publish(err) < 0))))
		status = -1;
	else if (last)
		xpcs_warn_of_bias(&sums, &products, options->table);
	live->frames_shown = run->frames;
	live->due = false;
	xpcs_products_free(&products);
	xpcs_bin_sums_free(&sums);
	xpcs_tau_plan_free(&plan);
	return status;
}

/*
 * The delay grows by the time spent on some frames, less that in which the detector made them.
 * Waiting for a slow writer is not counted.
 */
static void
keep_pace(struct live *live, uint32_t frames, double busy_s)
{
	const struct xpcs_map_options *map = &live->pass->map;
	const double cpu_s = seconds_on(CLOCK_PROCESS_CPUTIME_ID),
		     made_s = live->period_s * frames * (double)(map->stride * map->average);

	live->delay_s = fmax(
		live->delay_s + fmax(busy_s, (cpu_s - live->cpu_s) / live->threads) - made_s, 0);
	live->cpu_s = cpu_s;
	if (live->delay_s > fmax(2 * live->delay_told_s, DELAY_S)) {
		report_warning("%.0f s behind the detector at frame %" PRIu32
		               "; raise --every or -j, or give --average",
		               live->delay_s, live->pass->engine.frames);
		live->delay_told_s = live->delay_s;
	}
}

static int
receive(void *context, const struct xpcs_delivery *delivery, struct error *err)
{
	struct live *live = context;
	struct live_engine *engine = &live->pass->engine;
	const uint32_t fresh = delivery->frames_done - engine->frames, shown = live->frames_shown;
	const double start_s = seconds_on(CLOCK_MONOTONIC);

	live->period_s = delivery->period_s;
	if ((live->due && fresh > 0 && show(live, false, err) < 0) ||
	    xpcs_engine_receive(engine, delivery, err) < 0)
		return -1;
	if (fresh > 0 && live->options->every > 0 && engine->frames % live->options->every == 0) {
		if (xpcs_engine_update(engine, err) < 0)
			return -1;
		live->due = !live->follows || (engine->masked_late > 0 && live->rereadable);
		if (!live->due && show(live, false, err) < 0)
			return -1;
	}
	/* The first few frames may give nothing that can be drawn. */
	if (live->options->picture != NULL && live->frames_shown > shown &&
	    start_s >= live->next_picture_s && draw(live, true, &(struct error){0}) < 0)
		live->next_picture_s = 0;
	if (live->follows)
		keep_pace(live, fresh, seconds_on(CLOCK_MONOTONIC) - start_s);
	return 0;
}

static int
receive_again(void *engine, const struct xpcs_delivery *delivery, struct error *err)
{
	return xpcs_engine_receive(engine, delivery, err);
}

static int
open_pass(struct live *live, struct pass *pass, struct paths paths, struct error *err)
{
	const struct xpcs_map_options *map = &pass->map;
	const struct pass *earlier = live->pass;
	int64_t length = map->end > 0 ? (map->end - map->start) / (map->stride * map->average) : 0;

	if ((pass->mapper = xpcs_mapper_open(paths, map, err)) == NULL)
		return -1;
	struct kv_header *header = xpcs_mapper_header(pass->mapper);
	live->follows = kv_get(header, "xpcs.frames") == NULL;
	if (!live->follows &&
	    kv_get_int(header, "xpcs.frames", 1, XPCS_FRAMES_MAX, &length, err) < 0)
		return -1;
	pass->engine = (struct live_engine){header, live->options->settings, (uint32_t)length,
	                                    live->threads};
	live->pass = pass;
	if (xpcs_engine_start(&pass->engine, earlier == NULL ? NULL : &earlier->engine, err) < 0)
		return -1;
	return shows_g2(live->options)
	               ? 0
	               : xpcs_layout_place(&pass->engine.layout, &live->qmap, map->qmap, err);
}

static int
check_length(const struct live *live, struct error *err)
{
	const struct live_options *options = live->options;

	if (live->pass->engine.length > 0 || options->settings.segments == 0)
		return 0;
	if (!options->result_file || options->settings.aged)
		return error_misuse(err,
		                    "segments and ages need the length of the run; give --end, "
		                    "or --wait 0 if the files are finished");
	report_note("the result will have no time segments; for those give --end, or --wait 0 if "
	            "the files are finished");
	return 0;
}

/* A pixel that is flagged in one frame is masked in all, also in those that are past. */
static int
mask_from_start(struct live *live, struct pass *second, struct paths paths, struct error *err)
{
	const struct pass *first = live->pass;

	if (!live->rereadable) {
		report_warning("%zu pixels were masked after their first counts had been used, and "
		               "those counts remain; xpcs-corr would leave them out",
		               first->engine.masked_late);
		return 0;
	}
	report_note("reading the run again, without %zu pixels that were masked in mid-run",
	            first->engine.masked_late);
	second->map = first->map;
	second->map.reading.sequential = false;
	second->map.pause_every = XPCS_FRAMES_MAX;
	if (live->follows)
		second->map.end = first->map.start +
		                  first->engine.frames * first->map.stride * first->map.average;
	if (open_pass(live, second, paths, err) < 0 ||
	    xpcs_mapper_run(second->mapper, receive_again, &second->engine, err) < 0)
		return -1;
	return xpcs_engine_update(&second->engine, err);
}

static bool
are_files(struct paths paths)
{
	struct stat status;

	for (size_t i = 0; i < paths.count; i++)
		if (strcmp(paths.names[i], "-") == 0 ||
		    (stat(paths.names[i], &status) == 0 && !S_ISREG(status.st_mode)))
			return false;
	return paths.count > 0;
}

static int
run(struct live *live, struct pass passes[2], struct paths paths, struct error *err)
{
	const struct live_options *options = live->options;
	struct live_engine *engine = &passes[0].engine;

	if ((!shows_g2(options) && xpcs_qmap_read(&live->qmap, passes[0].map.qmap, err) < 0) ||
	    open_pass(live, &passes[0], paths, err) < 0 || check_length(live, err) < 0 ||
	    (shows_g2(options) && open_g2(live, err) < 0) ||
	    xpcs_mapper_run(passes[0].mapper, receive, live, err) < 0 ||
	    xpcs_engine_update(engine, err) < 0)
		return -1;
	if (engine->run.good_frames == 0)
		return error_set(err, "every frame is bad or lost");
	if ((engine->masked_late > 0 && mask_from_start(live, &passes[1], paths, err) < 0) ||
	    show(live, true, err) < 0)
		return -1;
	return options->picture == NULL ? 0 : draw(live, false, err);
}

int
xpcs_live(struct paths paths, const struct xpcs_map_options *map,
          const struct live_options *options, struct error *err)
{
	struct pass passes[2] = {{*map}};
	struct live live = {.options = options,
	                    .threads = map->threads,
	                    .replaces = xpcs_live_replaces(options->output),
	                    .rereadable = are_files(paths)};
	hbool_t thread_safe = false;

	/* One thread may write a result file while another reads frames. */
	if (options->every > 0 && !shows_g2(options) &&
	    (H5is_library_threadsafe(&thread_safe) < 0 || !thread_safe))
		passes[0].map.threads = 1;
	int status = run(&live, passes, paths, err);

	if (live.out != NULL)
		status = result_close(live.out, status, err);
	for (size_t i = 0; i < COUNT_OF(passes); i++) {
		xpcs_engine_free(&passes[i].engine);
		xpcs_mapper_close(passes[i].mapper);
	}
	xpcs_qmap_free(&live.qmap);
	return status;
}
