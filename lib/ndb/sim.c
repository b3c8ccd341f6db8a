#include "ndb/sim.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/report.h"
#include "ndb/format/muser.h"
#include "ndb/index/walk.h"
#include "table/result.h"

enum { STAMP_STEP_NS = 20, FRAMES_A_MINUTE = 19200, GAP_FRAMES_MAX = 4, LOOP_WORD = 0x5A5A };

static const int64_t EARLIEST = INT64_C(1430409600) * NDB_SECOND; /* MUSER-I has its loop code */
static const double LOSS_MAX = 0.9;

int
ndb_sim_start(struct ndb_sim *sim, const struct ndb_sim_plan *plan, struct error *err)
{
	const int array = plan->array == 2 ? 2 : 1;
	const bool loop = plan->band == NDB_NONE;
	const double span = (double)plan->files * (double)plan->frames * MUSER_PERIOD_NS;

	if (plan->array != array || plan->band >= muser_bands(array) || plan->pol >= MUSER_POLS)
		return error_misuse(err,
		                    "array 1 has bands 0 to 3 and array 2 has 0 to 32; both have "
		                    "pols 0 and 1");
	if (!(plan->loss >= 0 && plan->loss <= LOSS_MAX) || plan->burst > INT32_MAX ||
	    plan->jitter > MUSER_PERIOD_NS / 8 || plan->lossy_files > plan->files)
		return error_misuse(err, "--loss is from 0 to 0.9, --jitter at most 390us, and "
		                         "--lossy-files at most --files");
	if (plan->start < EARLIEST || (double)plan->start + 20 * span > 0.99 * (double)NDB_TIME_END)
		return error_misuse(err, "the observation must lie between May 2015 and 2190");
	*sim = (struct ndb_sim){.plan = *plan,
	                        .losses = {(uint64_t)plan->seed},
	                        .jitters = {~(uint64_t)plan->seed},
	                        .lossy_left = plan->lossy_files};
	sim->cadence = (struct ndb_run){.start = plan->start - plan->start % STAMP_STEP_NS,
	                                .band = loop ? 0 : plan->band,
	                                .pol = loop ? 0 : int_max(plan->pol, 0),
	                                .burst = 1,
	                                .period = {MUSER_PERIOD_NS, 1},
	                                .bytes = muser_frame_bytes(array),
	                                .bands = loop ? muser_bands(array) : 0,
	                                .pols = loop ? MUSER_POLS : 0};
	return 0;
}

static struct tm
in_beijing(int64_t time)
{
	const int64_t elapsed = time / NDB_SECOND, posix = ndb_posix_seconds(elapsed);
	struct tm local;

	gmtime_r(&(time_t){posix + MUSER_ZONE_SECONDS}, &local);
	local.tm_sec += (int)(elapsed - ndb_elapsed_seconds(posix));
	return local;
}

/* True for exactly `wanted` of the next `left` calls. */
static bool
is_chosen(struct ndb_sim *sim, int64_t *wanted, int64_t left)
{
	const bool chosen =
		*wanted > 0 && (int64_t)random_below(&sim->losses, (uint64_t)left) < *wanted;

	*wanted -= chosen;
	return chosen;
}

bool
ndb_sim_next_file(struct ndb_sim *sim)
{
	const struct tm local = in_beijing(ndb_run_time(&sim->cadence, sim->slot));

	if (sim->file == sim->plan.files)
		return false;
	const size_t size = strftime(sim->name, sizeof sim->name, "%Y%m%d-%H%M", &local);
	if (sim->plan.frames < FRAMES_A_MINUTE)
		snprintf(sim->name + size, sizeof sim->name - size, "-%06" PRId64, sim->file + 1);
	sim->gaps_left = is_chosen(sim, &sim->lossy_left, sim->plan.files - sim->file)
	                         ? 1 + (int64_t)random_below(&sim->losses, NDB_SIM_GAPS_MAX)
	                         : 0;
	sim->file++;
	sim->frame = 0;
	return true;
}

bool
ndb_sim_next_frame(struct ndb_sim *sim, struct ndb_run *frame)
{
	const struct ndb_sim_plan *plan = &sim->plan;
	const double chance = plan->loss / (plan->loss + (1 - plan->loss) * (double)plan->burst);
	const int64_t steps = plan->jitter / STAMP_STEP_NS;

	if (sim->frame == plan->frames)
		return false;
	*frame = ndb_run_frame(&sim->cadence, sim->slot++);
	frame->offset = sim->frame * frame->bytes;
	frame->start += STAMP_STEP_NS *
	                ((int64_t)random_below(&sim->jitters, (uint64_t)(2 * steps + 1)) - steps);
	while (chance > 0 && random_uniform(&sim->losses) < chance)
		sim->slot += plan->burst;
	if (is_chosen(sim, &sim->gaps_left, plan->frames - sim->frame++))
		sim->slot += 1 + (int64_t)random_below(&sim->losses, GAP_FRAMES_MAX);
	return true;
}

static uint64_t
stamp_of(int64_t time)
{
	const struct tm t = in_beijing(time);
	const uint64_t ns = (uint64_t)(time % NDB_SECOND);

	return (uint64_t)(t.tm_year - 100) << 52 | (uint64_t)(t.tm_mon + 1) << 48 |
	       (uint64_t)t.tm_mday << 43 | (uint64_t)t.tm_hour << 38 | (uint64_t)t.tm_min << 32 |
	       (uint64_t)t.tm_sec << 26 | ns / 1000000 << 16 | ns / 1000 % 1000 << 6 |
	       ns % 1000 / STAMP_STEP_NS;
}

static void
put(uint8_t *header, size_t at, uint64_t value, size_t size)
{
	memcpy(header + at, &value, size);
}

static int
write_header(int fd, int array, const struct ndb_run *frame)
{
	const uint64_t code = (uint64_t)(frame->band * MUSER_POLS + frame->pol);
	uint8_t header[MUSER_HEADER_BYTES] = {0};

	memset(header, MUSER_SYNC_BYTE, (size_t)muser_sync_bytes(array));
	put(header, MUSER_STAMP_AT, stamp_of(frame->start), 8);
	put(header, MUSER_ARRAY_AT, array == 2 ? MUSER_2_MARK : 0, 2);
	if (frame->bands > 0) {
		put(header, MUSER_BAND_AT, LOOP_WORD, 2);
		put(header, array == 1 ? MUSER_1_CODE_AT : MUSER_2_CODE_AT, code, 1);
	} else {
		put(header, MUSER_BAND_AT, (uint64_t)muser_band_word(array, (int)frame->band), 2);
		put(header, MUSER_POL_AT, frame->pol == 0 ? MUSER_POL_0 : MUSER_POL_1, 2);
	}
	errno = ENOSPC; /* what a short write means */
	return pwrite(fd, header, sizeof header, frame->offset) == sizeof header ? 0 : -1;
}

static int
write_truth(struct result *truth, int array, const char *path, const struct ndb_run *frame,
            struct error *err)
{
	result_text(truth, ndb_time_format(frame->start).text);
	result_text(truth, array == 1 ? "muser-1" : "muser-2");
	result_text(truth, path);
	result_int(truth, frame->offset);
	result_int(truth, frame->bytes);
	result_int(truth, frame->band);
	result_int(truth, frame->pol);
	result_int(truth, frame->thread);
	return result_end_row(truth, err);
}

static int
write_file(struct ndb_sim *sim, const char *path, struct result *truth, struct error *err)
{
	const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	const int array = (int)sim->plan.array;
	struct ndb_run frame;
	int status = 0;

	if (fd < 0)
		return error_system(err, "%s", path);
	if (ftruncate(fd, sim->plan.frames * sim->cadence.bytes) < 0)
		status = error_system(err, "%s", path);
	while (status == 0 && ndb_sim_next_frame(sim, &frame))
		if (write_header(fd, array, &frame) < 0)
			status = error_system(err, "%s", path);
		else if (truth != NULL)
			status = write_truth(truth, array, path, &frame, err);
	if (close(fd) < 0 && status == 0)
		status = error_system(err, "%s", path);
	if (status < 0)
		unlink(path);
	return status;
}

int
ndb_sim_write(struct ndb_sim *sim, const char *folder, struct part part, struct result *truth,
              struct error *err)
{
	const int64_t first = (int64_t)io_part_start(part, (uint64_t)sim->plan.files);
	const int64_t end = (int64_t)io_part_end(part, (uint64_t)sim->plan.files);
	struct buffer paths = {0}; /* of the files that were written; a NUL follows each */
	struct ndb_run frame;
	char *real = NULL;
	int status = 0;

	if (mkdir(folder, 0777) < 0 && errno != EEXIST)
		status = error_system(err, "%s", folder);
	else if ((real = ndb_resolve(folder, err)) == NULL)
		status = -1;
	while (status == 0 && sim->file < end && ndb_sim_next_file(sim)) {
		const size_t at = paths.size;

		if (sim->file <= first) {
			while (ndb_sim_next_frame(sim, &frame))
				;
			continue;
		}
		buffer_printf(&paths, "%s/%s", real, sim->name);
		buffer_char(&paths, '\0');
		status = paths.failed ? error_memory(err)
		                      : write_file(sim, paths.data + at, truth, err);
		if (status < 0)
			paths.size = at;
		report_progress("files", (uint64_t)(sim->file - first), (uint64_t)(end - first));
	}
	if (truth != NULL)
		status = result_close(truth, status, err);
	for (size_t at = 0; status < 0 && at < paths.size; at += strlen(paths.data + at) + 1)
		unlink(paths.data + at);
	buffer_free(&paths);
	free(real);
	return status;
}
