/* Threads expose and encode frames, and write them in order. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"
#include "base/threads.h"
#include "image/formats/hdf5_filters.h"
#include "xpcs/qmap/geometry_file.h"
#include "xpcs/sim/sim.h"
#include "xpcs/sim/uniform.h"

#define DETECTOR "/entry/instrument/detector/"

static const char STACK[] = "/entry/data/data";

struct worker {
	struct sim_frame frame;
	struct buffer pixels, counts, bytes, scratch;
};

struct recorder {
	const struct sim_run *run;
	struct sim_uniform *uniform; /* one of these two is NULL */
	struct sim_speckle *speckle;
	struct worker *workers;
	uint32_t taken;
	struct output *out;
	hid_t file, stack; /* for the HDF5 formats */
};

static int
take_frame(void *context, int worker, struct error *err)
{
	struct recorder *recorder = context;

	(void)err;
	if (recorder->taken == recorder->run->frames)
		return 0;
	recorder->workers[worker].frame.number = recorder->taken++;
	return 1;
}

static int
make_frame(void *context, int worker, struct error *err)
{
	const struct recorder *recorder = context;
	const struct sim_camera *camera = &recorder->run->camera;
	const size_t pixels = (size_t)camera->rows * camera->cols;
	struct worker *own = &recorder->workers[worker];

	own->frame.pixels = buffer_array(&own->pixels, pixels, sizeof *own->frame.pixels);
	own->frame.counts = buffer_array(&own->counts, pixels, sizeof *own->frame.counts);
	if (own->frame.pixels == NULL || own->frame.counts == NULL)
		return error_memory(err);
	if (recorder->uniform != NULL)
		xpcs_sim_uniform_expose(recorder->uniform, &own->frame);
	else
		xpcs_sim_speckle_expose(recorder->speckle, &own->frame);
	return xpcs_sim_encode(camera, &own->frame, &own->bytes, &own->scratch, err);
}

static int
write_frame(void *context, int worker, struct error *err)
{
	const struct recorder *recorder = context;
	const struct sim_run *run = recorder->run;
	const struct worker *own = &recorder->workers[worker];
	const hsize_t corner[] = {own->frame.number, 0, 0};

	report_progress("frames", own->frame.number + 1, run->frames);
	if (run->camera.format == SIM_RIGAKU && own->frame.number + 1 == run->frames &&
	    own->frame.events == 0)
		report_warning("the last frame is empty, so a Rigaku file does not show that there "
		               "are %u",
		               run->frames);
	if (run->camera.format < SIM_HDF5)
		return own->bytes.size == 0
		               ? 0
		               : output_write(recorder->out, own->bytes.data, own->bytes.size, err);
	hdf5_start();
	if (H5Dwrite_chunk(recorder->stack, H5P_DEFAULT, 0, corner, own->bytes.size,
	                   own->bytes.data) < 0)
		return hdf5_fail(-1, output_name(recorder->out), "cannot be written", err);
	return 0;
}

static int
write_frames(struct recorder *recorder, struct error *err)
{
	static const struct conveyor steps = {take_frame, make_frame, write_frame};
	const int threads = recorder->run->threads;

	recorder->workers = memory_zeros((size_t)threads, sizeof *recorder->workers, err);
	if (recorder->workers == NULL)
		return -1;
	const int status = threads_convey(threads, &steps, recorder, err);
	for (int i = 0; i < threads; i++) {
		buffer_free(&recorder->workers[i].pixels);
		buffer_free(&recorder->workers[i].counts);
		buffer_free(&recorder->workers[i].bytes);
		buffer_free(&recorder->workers[i].scratch);
	}
	free(recorder->workers);
	return status;
}

static hid_t
create_stack(const struct sim_run *run, hid_t file, struct error *err)
{
	/* The filter's version, the size of a value, the usual block, and the codec. */
	static const unsigned bitshuffle[] = {0, 3, sizeof(uint16_t), 0, BITSHUFFLE_LZ4};
	const hsize_t sizes[] = {run->frames, run->camera.rows, run->camera.cols};
	const hsize_t chunk[] = {1, run->camera.rows, run->camera.cols};
	const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);

	H5Pset_chunk(creation, 3, chunk);
	if (run->camera.format == SIM_HDF5_DEFLATE)
		H5Pset_deflate(creation, SIM_DEFLATE_LEVEL);
	if (run->camera.format == SIM_EIGER)
		H5Pset_filter(creation, FILTER_BITSHUFFLE, H5Z_FLAG_OPTIONAL, COUNT_OF(bitshuffle),
		              bitshuffle);
	const hid_t stack = hdf5_create_set(file, STACK, H5T_STD_U16LE, 3, sizes, creation, err);
	H5Pclose(creation);
	return stack;
}

static int
write_seconds(hid_t file, const char *name, double seconds, struct error *err)
{
	return hdf5_write_number(file, name, seconds, err) < 0
	               ? -1
	               : hdf5_label(file, name, "units", "s", err);
}

static int
fill_hdf5(struct recorder *recorder, struct error *err)
{
	const struct sim_run *run = recorder->run;
	const hid_t file = recorder->file;

	if (xpcs_geometry_write(&run->geometry, file, err) < 0 ||
	    write_seconds(file, DETECTOR "frame_time", run->camera.period, err) < 0 ||
	    write_seconds(file, DETECTOR "count_time", run->camera.period, err) < 0 ||
	    (recorder->stack = create_stack(run, file, err)) < 0)
		return -1;
	const int status = write_frames(recorder, err);
	if (H5Dclose(recorder->stack) < 0 && status >= 0)
		return hdf5_fail(-1, output_name(recorder->out), "cannot be written", err);
	return status;
}

static int
start_source(struct recorder *recorder, const struct xpcs_qmap *qmap, struct error *err)
{
	const struct sim_run *run = recorder->run;
	const size_t pixels = (size_t)qmap->rows * qmap->cols;

	if (run->occupancy > 0) {
		recorder->uniform = memory_zeros(1, sizeof *recorder->uniform, err);
		if (recorder->uniform == NULL)
			return -1;
		xpcs_sim_uniform_start(recorder->uniform, pixels, run->occupancy, run->seed);
		return 0;
	}
	struct sim_light *light = xpcs_sim_make_light(run, qmap, err);
	if (light == NULL)
		return -1;
	recorder->speckle =
		xpcs_sim_speckle_new(light, pixels, run->frames, run->dynamics, run->seed, err);
	free(light);
	return recorder->speckle != NULL ? 0 : -1;
}

int
xpcs_sim_record(const struct sim_run *run, const struct xpcs_qmap *qmap, struct output *out,
                struct error *err)
{
	struct recorder recorder = {.run = run, .out = out};
	int status = start_source(&recorder, qmap, err);

	if (status == 0 && run->camera.format < SIM_HDF5) {
		status = write_frames(&recorder, err);
	} else if (status == 0) {
		recorder.file = hdf5_create(out, err);
		status = hdf5_close(recorder.file,
		                    recorder.file < 0 ? -1 : fill_hdf5(&recorder, err), err);
	}
	free(recorder.uniform);
	free(recorder.speckle);
	return status;
}
