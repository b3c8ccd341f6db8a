/* xpcs-sim: simulate a run of speckle frames with known dynamics, and its q-map. */
#include <stdio.h>

#include "base/report.h"
#include "common/xpcs_cut.h"
#include "common/xpcs_geometry.h"
#include "xpcs/sim/sim.h"

/* In the order of enum sim_format. */
static const char *const FORMATS[] = {"imm", "imm-raw", "rigaku", "hdf5", "deflate", "eiger", NULL};

static const double PHOTONS_MAX = 100, AGEING_MAX = 1e6;

static int
parse_diffusion(const char *text, void *target, struct error *err)
{
	return cli_parse_quantity(text, QUANTITY_DIFFUSION, target, err);
}

/* A length and then "/s". */
static int
parse_speed(const char *text, void *target, struct error *err)
{
	char length[64];

	if (!io_has_ending(text, "/s") || strlen(text) >= sizeof length)
		return error_misuse(err, "expected a speed, such as 2um/s");
	snprintf(length, sizeof length, "%.*s", (int)strlen(text) - 2, text);
	return cli_parse_quantity(length, QUANTITY_LENGTH, target, err);
}

static enum sim_format
choose_format(const char *name, const char *output)
{
	if (name != NULL)
		return (enum sim_format)cli_choose("--format", name, FORMATS);
	if (io_has_ending(output, ".h5") || io_has_ending(output, ".hdf5") ||
	    io_has_ending(output, ".hdf") || io_has_ending(output, ".nxs"))
		return SIM_HDF5_DEFLATE;
	return io_has_ending(output, ".bin") ? SIM_RIGAKU : SIM_IMM;
}

static void
settle_camera(struct sim_run *run, const uint32_t *shape, int64_t frames)
{
	const bool rigaku = run->camera.format == SIM_RIGAKU;
	const int64_t frames_max = rigaku ? SIM_RIGAKU_FRAMES : INT32_MAX;

	run->camera.rows = rigaku ? SIM_RIGAKU_ROWS : shape[0];
	run->camera.cols = rigaku ? SIM_RIGAKU_COLS : shape[1];
	if (cli_given("shape") && (run->camera.rows != shape[0] || run->camera.cols != shape[1]))
		cli_misuse("a Rigaku module is %dx%d", SIM_RIGAKU_ROWS, SIM_RIGAKU_COLS);
	if (frames > frames_max)
		cli_misuse("this format holds at most %d frames", (int)frames_max);
	run->frames = (uint32_t)frames;
	if (!cli_given("center")) {
		run->geometry.center_x = floor(run->camera.cols / 2.0);
		run->geometry.center_y = floor(run->camera.rows / 2.0);
	}
	if (cli_given("energy") && cli_given("wavelength"))
		cli_misuse("give --energy or --wavelength, not both");
}

static void
check_sample(const struct sim_run *run)
{
	static const char *const of_speckle[] = {"photons", "diffusion", "contrast", "stretch",
	                                         "ageing",  "speckle",   "flow"};

	for (size_t i = 0; i < COUNT_OF(of_speckle); i++)
		if (cli_given("uniform") && cli_given(of_speckle[i]))
			cli_misuse("--%s is for speckle, and --uniform has none", of_speckle[i]);
	if (cli_given("flow-phi") && !cli_given("flow"))
		cli_misuse("--flow-phi needs --flow");
	if (run->occupancy >= 1)
		cli_misuse("--uniform takes a share of the pixels, below 1");
	if (run->photons > PHOTONS_MAX)
		cli_misuse("--photons is at most %g, since counts have 12 bits", PHOTONS_MAX);
	if (run->dynamics.contrast > 1 - 1.0 / SIM_WAVES)
		cli_misuse("--contrast is at most %g", 1 - 1.0 / SIM_WAVES);
	if (run->dynamics.stretch < 0.1 || run->dynamics.stretch > 2)
		cli_misuse("--stretch runs from 0.1 to 2");
	if (run->dynamics.ageing < 0.01 || run->dynamics.ageing > AGEING_MAX)
		cli_misuse("--ageing runs from 0.01 to %g", AGEING_MAX);
}

static void
simulate(const struct sim_run *run, const char *output, const char *qmap_path)
{
	struct output *out = cli_output(output);
	struct output *qmap_out = qmap_path != NULL ? cli_output(qmap_path) : NULL;
	struct xpcs_qmap qmap;
	struct error err;

	if (output_is_terminal(out))
		cli_misuse("frames are not for a terminal; give -o FILE");
	if (qmap_out != NULL && strcmp(output_name(out), output_name(qmap_out)) == 0)
		cli_misuse("the frames and the q-map need a file each");
	cli_check(xpcs_sim_make_qmap(run, &qmap, &err), &err);
	if (qmap_out != NULL)
		cli_check(xpcs_qmap_save(&qmap, NULL, qmap_out, &err), &err);
	cli_check(output_close(out, xpcs_sim_record(run, &qmap, out, &err), &err), &err);
	if (qmap_out != NULL)
		cli_check(output_commit(qmap_out, &err), &err);
	xpcs_qmap_free(&qmap);
}

int
main(int argc, char **argv)
{
	struct sim_run run = {.camera.period = 1e-3,
	                      .geometry = {.distance_m = 5, .pixel_m = 75e-6, .energy_kev = 10},
	                      .cut = XPCS_CUT_USUAL,
	                      .photons = 0.3,
	                      .diffusion = 4e6,
	                      .dynamics = {.contrast = 0.3, .stretch = 1, .ageing = 1}};
	const char *output = NULL, *qmap = NULL, *format = NULL;
	uint32_t shape[] = {256, 256};
	int64_t frames = 1000, seed = 1, speckle = 1;
	const struct cli_option options[] = {
		CLI_OUTPUT(&output, "write the frames to FILE: .imm, .bin (Rigaku) or .h5"),
		CLI_TEXT(0, "qmap", "FILE", &qmap, "write the q-map to FILE"),
		CLI_TEXT(0, "format", "NAME", &format,
	                 "imm, imm-raw, rigaku, hdf5, deflate or eiger (default: by the ending)"),
		CLI_COUNT(0, "frames", &frames, "frames (default: 1000)"),
		CLI_SHAPE(shape, "of the detector (default: 256x256)"),
		CLI_SECONDS("period", &run.camera.period, "from frame to frame (default: 1ms)"),
		CLI_INT(0, "seed", &seed, "of the random numbers (default: 1)"),
		CLI_CUSTOM(0, "diffusion", "D", parse_diffusion, &run.diffusion,
	                   "the field decays at the rate D q^2 (default: 4e-14m2/s)"),
		CLI_POSITIVE(0, "stretch", "C", &run.dynamics.stretch,
	                     "exponent of the decay, up to 2 (default: 1)"),
		CLI_POSITIVE(0, "ageing", "F", &run.dynamics.ageing,
	                     "decay times grow F-fold during the run (default: 1)"),
		CLI_CUSTOM(0, "flow", "SPEED", parse_speed, &run.flow_m_s,
	                   "a shear flow with speeds from 0 to this, such as 20um/s"),
		CLI_CUSTOM(0, "flow-phi", "PHI", cli_parse_degrees, &run.flow_phi,
	                   "its direction (default: 0)"),
		CLI_POSITIVE(0, "contrast", "B", &run.dynamics.contrast,
	                     "g2 - 1 at no delay (default: 0.3)"),
		CLI_POSITIVE(0, "photons", "MEAN", &run.photons,
	                     "per pixel and frame (default: 0.3)"),
		CLI_COUNT(0, "speckle", &speckle, "the width of a speckle in pixels (default: 1)"),
		CLI_POSITIVE(0, "uniform", "SHARE", &run.occupancy,
	                     "no speckle: random photons in this share of the pixels"),
		CLI_GEOMETRY(&run.geometry),
		CLI_COUNT(0, "bins", &run.cut.q.bins, "dynamic bins (default: 18)"),
		CLI_COUNT(0, "static-bins", &run.cut.q.fine_bins,
	                  "static bins (default: ten times as many)"),
		CLI_THREADS(&run.threads),
		CLI_END};
	const struct cli_command command = {
		"xpcs-sim", NULL, "Simulate speckle frames with known dynamics, and their q-map.",
		"xpcs-sim --diffusion 1e-13m2/s --qmap q.h5 -o run.imm", options};

	cli_parse(argc, argv, &command);
	run.seed = (uint64_t)seed;
	run.camera.format = choose_format(format, output);
	settle_camera(&run, shape, frames);
	if (speckle > run.camera.rows || speckle > run.camera.cols)
		cli_misuse("--speckle is wider than the detector");
	run.speckle_width = (uint32_t)speckle;
	check_sample(&run);
	simulate(&run, output, qmap);
	if (run.occupancy == 0)
		report_note("%u frames of %u x %u, %g s apart; D = %g m2/s = %g A2/s, contrast %g",
		            run.frames, run.camera.rows, run.camera.cols, run.camera.period,
		            run.diffusion * 1e-20, run.diffusion, run.dynamics.contrast);
	return cli_finish();
}
