/* coadd-sim: make up exposures of one field. */
#include "base/threads.h"
#include "common/sky_options.h"
#include "sky/simulate.h"

enum { SIDE_MAX = 1 << 14, FRAMES_MAX = 100000, DITHER_MAX = 1000000 };

struct series {
	struct sky_simulation simulation;
	const char *prefix;
};

static int
write_frame(void *context, size_t index, int worker, struct error *err)
{
	const struct series *series = context;
	struct buffer path = {0};

	(void)worker;
	buffer_printf(&path, "%s%03zu.fits", series->prefix, index + 1);
	buffer_string(&path);
	const int status =
		buffer_check(&path, err) < 0
			? -1
			: sky_simulate(&series->simulation, (int64_t)index + 1, path.data, err);
	buffer_free(&path);
	return status;
}

int
main(int argc, char **argv)
{
	struct series series = {.simulation = {.size = {512, 512}, .seed = 1, .dither = 50}};
	struct sky_simulation *simulation = &series.simulation;
	const char *band = "r";
	int64_t frames = 8;
	int threads;
	const struct cli_option options[] = {
		CLI_COUNT('n', "frames", &frames, "how many (default: 8)"),
		CLI_CUSTOM(0, "size", "WxH", sky_parse_sides, simulation->size,
	                   "of each, in pixels (default: 512)"),
		CLI_DOUBLE(0, "dither", "PIXELS", &simulation->dither,
	                   "the largest offset of a frame (default: 50)"),
		CLI_POSITIVE(0, "galaxy", "PIXELS", &simulation->galaxy,
	                     "add a spiral galaxy of this scale length"),
		CLI_TEXT(0, "band", "NAME", &band, "g, r (default) or i"),
		CLI_INT(0, "seed", &simulation->seed, "of the field and the frames (default: 1)"),
		CLI_THREADS(&threads),
		CLI_TEXT('o', "output", "PREFIX", &series.prefix, "write PREFIX001.fits and so on"),
		CLI_END};
	const struct cli_command command = {"coadd-sim", NULL, "Make up exposures of one field.",
	                                    "coadd-sim -n 12 --galaxy 40 -o frame", options};
	struct error err;

	cli_parse(argc, argv, &command);
	simulation->band = cli_choose("--band", band, SKY_BAND_NAMES);
	if (series.prefix == NULL)
		cli_misuse("-o PREFIX is needed");
	if (int_max(simulation->size[0], simulation->size[1]) > SIDE_MAX || frames > FRAMES_MAX ||
	    fabs(simulation->dither) > DITHER_MAX)
		cli_misuse("the limits are --size %d, --frames %d and --dither %d", SIDE_MAX,
		           FRAMES_MAX, DITHER_MAX);
	cli_check(threads_for(threads, (size_t)frames, write_frame, &series, &err), &err);
	return cli_finish();
}
