/* The options that xpcs-map and xpcs-live share. */
#ifndef SLUICE_XPCS_OPTIONS_H
#define SLUICE_XPCS_OPTIONS_H

#include "base/shell.h"
#include "common/cli.h"
#include "xpcs/map/map.h"

enum { XPCS_PATHS_RECORDED = 100 };

struct xpcs_map_cli {
	struct xpcs_map_options map;
	struct cli_list masks, bad_masks, bad_frames;
	struct buffer command;
};

#define XPCS_MAP_DEFAULTS                                                                          \
	{                                                                                          \
		.map = {.stride = 1, .average = 1, .part = {1, 1} }                                \
	}

static inline int
xpcs_parse_shape(const char *text, void *target, struct error *err)
{
	return cli_parse_sides(text, XPCS_PIXELS_MAX, target, err);
}

/* clang-format off */
#define XPCS_MAP_OPTIONS(cli) \
	CLI_INPUT(0, "qmap", &(cli).map.qmap, "the dynamic and static bins, and the mask"), \
	CLI_INPUTS(0, "mask", &(cli).masks, "leave out the pixels that are 0 in FILE; may be repeated"), \
	CLI_INPUTS(0, "bad", &(cli).bad_masks, "leave out the pixels that are not 0 in FILE"), \
	CLI_SECONDS("period", &(cli).map.reading.period_s, \
	             "time between detector frames (default: the file's)"), \
	CLI_INT(0, "start", &(cli).map.start, "first frame to use, from 0"), \
	CLI_COUNT(0, "end", &(cli).map.end, "first frame no longer used"), \
	CLI_COUNT(0, "stride", &(cli).map.stride, "use every N-th frame"), \
	CLI_COUNT(0, "average", &(cli).map.average, "then join each N frames into one"), \
	CLI_LIST(0, "bad-frames", "LIST", &(cli).bad_frames, "leave out these: 3,10-12, @FILE or auto"), \
	CLI_INPUT(0, "dark", &(cli).map.corrections.dark, "subtract the mean of these dark frames"), \
	CLI_COUNT(0, "dark-count", &(cli).map.corrections.dark_count, \
	          "use only the first N of them"), \
	CLI_DOUBLE(0, "threshold", "COUNTS", &(cli).map.corrections.threshold, \
	           "then keep only values above COUNTS"), \
	CLI_DOUBLE(0, "sigma", "K", &(cli).map.corrections.sigma, \
	           "and raise that by K deviations of the dark"), \
	CLI_INPUT(0, "flat", &(cli).map.corrections.flat, "multiply by this flat field"), \
	CLI_FLAG(0, "flat-divides", &(cli).map.corrections.flat_divides, "divide by it instead"), \
	CLI_FLAG(0, "normalize", &(cli).map.corrections.normalize, \
	         "give every frame the same total"), \
	CLI_TEXT(0, "dataset", "PATH", &(cli).map.reading.dataset, "the frames in an HDF5 file"), \
	CLI_COUNT(0, "channel", &(cli).map.reading.channel, "the channel of a 4-D stack, from 1"), \
	CLI_COUNT(0, "frames", &(cli).map.reading.count, \
	          "length of a Rigaku run whose last frames are empty"), \
	CLI_CUSTOM(0, "shape", "ROWSxCOLS", xpcs_parse_shape, (cli).map.reading.shape, \
	           "the detector of a list of photons (default: the q-map's)"), \
	CLI_SECONDS("time-unit", &(cli).map.reading.time_unit_s, "the unit of that list's times"), \
	CLI_FLAG(0, "incomplete", &(cli).map.reading.incomplete, \
	         "go on although data files of an HDF5 run are missing"), \
	CLI_THREADS(&(cli).map.threads)
/* clang-format on */

/* After cli_parse(): check the options against each other and complete cli->map. */
static inline void
xpcs_map_cli_settle(struct xpcs_map_cli *cli, struct paths paths)
{
	struct correction_options *corrections = &cli->map.corrections;

	if (cli->map.end > 0 && cli->map.end <= cli->map.start)
		cli_misuse("--end must come after --start");
	if (corrections->threshold < 0 || corrections->sigma < 0)
		cli_misuse("--threshold and --sigma cannot be negative");
	if (corrections->dark == NULL && (corrections->dark_count > 0 || corrections->sigma > 0))
		cli_misuse("--dark-count and --sigma need --dark");
	if (corrections->flat == NULL && corrections->flat_divides)
		cli_misuse("--flat-divides needs --flat");
	corrections->masks = cli->masks.items;
	corrections->mask_count = cli->masks.count;
	corrections->bad_masks = cli->bad_masks.items;
	corrections->bad_mask_count = cli->bad_masks.count;
	cli->map.bad_frames = cli->bad_frames.items;
	cli->map.bad_frames_count = cli->bad_frames.count;
	buffer_text(&cli->command, cli_history());
	for (size_t i = 0; i < paths.count; i++) {
		buffer_char(&cli->command, ' ');
		/* A series may be thousands of files. */
		if (i == XPCS_PATHS_RECORDED && i + 1 < paths.count) {
			buffer_text(&cli->command, "... ");
			i = paths.count - 1;
		}
		shell_quote(&cli->command, paths.names[i]);
	}
	cli->map.command = buffer_string(&cli->command);
}

#endif
