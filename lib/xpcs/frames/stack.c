#include "xpcs/frames/stack.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/bounds.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/watch.h"
#include "xpcs/frames/nexus.h"

/* A data set that the file names, while its frames are being placed. */
struct member {
	uint32_t stack;
	int64_t first_number; /* the detector's, or -1 */
	struct hdf5_survey survey;
};

static bool
stack_recognise(const struct frame_file *file, const char *start, size_t size)
{
	return (size >= 4 && memcmp(start, "\211HDF", 4) == 0) ||
	       (file->seekable && !image_holds_frames(start, size) && hdf5_is_file(file->path));
}

static int
study_shape(const struct hdf5_shape *shape, struct frame_file *file, struct stack *stack,
            struct error *err)
{
	struct xpcs_frames_info *info = &file->info;
	const int64_t channel = file->options->channel;

	if (shape->rank < 2 || shape->rank > 4)
		return error_set(err, "has %d axes, not frames, rows and columns", shape->rank);
	const hsize_t rows = shape->sizes[shape->rank - 2], cols = shape->sizes[shape->rank - 1];
	const hsize_t channels = shape->rank == 4 ? shape->sizes[1] : 1;

	stack->rank = shape->rank;
	stack->frames = shape->rank > 2 ? shape->sizes[0] : 1;
	stack->channel = channel > 0 ? (hsize_t)channel - 1 : 0;
	if (rows == 0 || cols == 0 || cols > XPCS_PIXELS_MAX / rows ||
	    stack->frames > XPCS_FRAMES_MAX)
		return error_set(err, "has no pixels, or over %d pixels or frames",
		                 XPCS_PIXELS_MAX);
	if (stack->channel >= channels || (channel == 0 && channels > 1))
		return error_misuse(err, "has %llu channels; choose one, from 1, with --channel",
		                    (unsigned long long)channels);
	if (stack->is_module)
		return 0;
	if (info->rows > 0 && (rows != info->rows || cols != info->cols))
		return error_set(
			err,
			"has frames of %llu x %llu, but earlier ones are %" PRIu32 " x %" PRIu32,
			(unsigned long long)rows, (unsigned long long)cols, info->rows, info->cols);
	info->rows = (uint32_t)rows;
	info->cols = (uint32_t)cols;
	return 0;
}

static int64_t
first_number_of(hid_t set)
{
	const hid_t attribute = H5Aopen(set, "image_nr_low", H5P_DEFAULT);
	int64_t number = -1;

	if (attribute < 0)
		return -1;
	const hid_t space = H5Aget_space(attribute);
	if (H5Sget_simple_extent_npoints(space) != 1 ||
	    H5Aread(attribute, H5T_NATIVE_INT64, &number) < 0)
		number = -1;
	H5Sclose(space);
	H5Aclose(attribute);
	return number >= 0 && number <= UINT32_MAX ? number : -1;
}

/* `member` is NULL for the source of a virtual set, which has been surveyed with that set. */
static int
study_stack(struct frame_file *file, struct stack *stack, struct member *member, struct error *err)
{
	const hid_t h5 = (stack->is_growing ? hdf5_open_growing : hdf5_open)(stack->path, err);
	struct hdf5_shape shape;

	if (h5 < 0)
		return -1;
	int status = hdf5_shape_of(h5, stack->name, &shape, err);
	if (status == 0) {
		const hid_t set = hdf5_open_cached(h5, stack->name);

		stack->is_growing = hdf5_is_growing(h5);
		if (study_shape(&shape, file, stack, err) < 0 ||
		    xpcs_stack_study(stack, set, &file->info, err) < 0) {
			status = error_at(err, "%s: %s", stack->path, stack->name);
		} else if (member != NULL) {
			member->first_number = first_number_of(set);
			status = hdf5_survey(&member->survey, set, err);
		}
		H5Dclose(set);
	}
	H5Fclose(h5);
	return status;
}

/* Returns its index, or -1. */
static ssize_t
add_stack(struct frame_file *file, const char *path, const char *name, struct member *member,
          bool is_module, struct error *err)
{
	struct stacks *all = file->state;
	struct stack *stack = buffer_extend(&all->stacks, sizeof *stack);
	struct stat status;

	if (stack == NULL)
		return error_memory(err);
	*stack = (struct stack){.path = strdup(path), .name = strdup(name), .is_module = is_module};
	if (stack->path == NULL || stack->name == NULL)
		return error_memory(err);
	if (study_stack(file, stack, member, err) < 0)
		return -1;
	if (stat(path, &status) == 0 && status.st_mtim.tv_sec >= file->changed.tv_sec)
		file->changed = status.st_mtim;
	if (member != NULL && member->survey.is_growing && !stack->is_growing) {
		hdf5_survey_free(&member->survey);
		*stack = (struct stack){stack->path, stack->name, .is_growing = true};
		if (study_stack(file, stack, member, err) < 0)
			return -1;
	}
	const uint32_t index = (uint32_t)(stack - stack_at(file, 0));
	if (stack->decodable && !stack->direct && !is_module)
		buffer_append(&stack->pieces,
		              &(struct hdf5_box){index, .size = {stack->frames, file->info.rows,
		                                                 file->info.cols}},
		              sizeof(struct hdf5_box));
	return index;
}

/* Give a virtual stack its pieces, if all can be decoded here. */
static int
add_modules(struct frame_file *file, const struct member *member, struct error *err)
{
	const struct hdf5_survey *survey = &member->survey;
	const struct hdf5_source *sources = BUFFER_ITEMS(&survey->sources, struct hdf5_source);
	const size_t first =
		BUFFER_COUNT(&((const struct stacks *)file->state)->stacks, struct stack);

	if (survey->boxes.size == 0 || survey->is_growing)
		return 0;
	for (size_t i = 0; i < BUFFER_COUNT(&survey->sources, struct hdf5_source); i++) {
		if (add_stack(file, sources[i].path.data, sources[i].name.data, NULL, true, err) <
		    0)
			return -1;
		if (!stack_at(file, first + i)->decodable ||
		    stack_at(file, first + i)->memory_type !=
		            stack_at(file, member->stack)->memory_type)
			return 0;
	}
	for (size_t i = 0; i < BUFFER_COUNT(&survey->boxes, struct hdf5_box); i++)
		BUFFER_ITEMS(&survey->boxes, struct hdf5_box)[i].source += (uint32_t)first;
	struct buffer *pieces = &stack_at(file, member->stack)->pieces;
	buffer_append(pieces, survey->boxes.data, survey->boxes.size);
	return buffer_check(pieces, err);
}

static void
add_frame(struct stacks *all, int64_t frame, uint32_t stack, uint32_t offset)
{
	const size_t count = BUFFER_COUNT(&all->stretches, struct stretch);
	struct stretch *last =
		count > 0 ? BUFFER_ITEMS(&all->stretches, struct stretch) + count - 1 : NULL;

	if (last != NULL && last->stack == stack && last->start + last->count == frame &&
	    last->offset + last->count == offset)
		last->count++;
	else
		buffer_append(&all->stretches, &(struct stretch){frame, 1, stack, offset},
		              sizeof(struct stretch));
}

/* A frame of a virtual set is read straight from its source, if that gives the same values. */
static int
add_frames(struct frame_file *file, const struct member *member, const int64_t *places,
           struct error *err)
{
	struct stacks *all = file->state;
	const struct hdf5_source *sources =
		BUFFER_ITEMS(&member->survey.sources, struct hdf5_source);
	ssize_t *stacks = memory_zeros(
		BUFFER_COUNT(&member->survey.sources, struct hdf5_source) + 1, sizeof *stacks, err);
	const struct stack own = *stack_at(file, member->stack);
	int status = stacks == NULL ? -1 : 0;
	bool is_joined = false;

	for (uint32_t i = 0; status == 0 && i < own.frames; i++) {
		const struct hdf5_frame frame = member->survey.frames[i];
		ssize_t *from = &stacks[frame.source];

		if (places[i] < 0)
			continue;
		if (frame.source > 0 && *from == 0)
			*from = add_stack(file, sources[frame.source - 1].path.data,
			                  sources[frame.source - 1].name.data, NULL, false, err);
		if (*from < 0)
			status = -1;
		else if (*from > 0 && stack_at(file, (size_t)*from)->memory_type == own.memory_type)
			add_frame(all, places[i], (uint32_t)*from, frame.index);
		else
			add_frame(all, places[i], member->stack, i);
		is_joined |= frame.source == 0;
	}
	free(stacks);
	return status < 0 || (is_joined && add_modules(file, member, err) < 0)
	               ? -1
	               : buffer_check(&all->stretches, err);
}

/* Linked sets follow each other, with room for what their first numbers skip. */
static void
place_after_others(struct frame_file *file, const struct member *member, int64_t *places)
{
	const hsize_t count = stack_at(file, member->stack)->frames;
	const int64_t start =
		file->first_number < 0
			? file->info.count
			: int_max(file->info.count, member->first_number - file->first_number);

	for (hsize_t i = 0; i < count; i++)
		places[i] = member->survey.frames[i].written ? start + (int64_t)i : -1;
	file->info.count = start + (int64_t)count;
	file->last_number = file->first_number + file->info.count - 1;
}

/* In a growing run, a frame that is not written yet may still be, so wait for it. */
static void
stop_at_unwritten(struct stacks *all, struct stack *stack, const struct hdf5_frame *frames)
{
	hsize_t written = 0;

	while (written < stack->frames && frames[written].written &&
	       !(frames[written].unsettled && stack->is_growing))
		written++;
	all->is_partial = written < stack->frames || stack->is_growing;
	stack->frames = written;
}

static int
place_member(struct nexus *nexus, const struct member *member, struct error *err)
{
	struct frame_file *file = nexus->file;
	struct stack *stack = stack_at(file, member->stack);
	const bool real = stack->storage.type.kind == IMAGE_FLOAT;

	if (real != (stack_at(file, 0)->storage.type.kind == IMAGE_FLOAT))
		return error_set(err,
		                 "%s: %s: mixes counts and floats with the data sets before it",
		                 stack->path, stack->name);
	file->info.real |= real;
	file->info.fingerprint = hash_int(hash_text(member->survey.fingerprint, stack->name),
	                                  (int64_t)stack->channel);
	/* A master and the data file that it links to hold the same frames. */
	if (member->stack == 0) {
		stat(stack->path, &file->holder);
		file->first_number = member->first_number;
	}
	if (file->growing)
		stop_at_unwritten(file->state, stack, member->survey.frames);
	const size_t stored = stack->frames;
	int64_t *places = memory_zeros(stored, sizeof *places, err);
	int status = places == NULL ? -1 : 0;

	if (status == 0 && (nexus->links > 0 || member->first_number >= 0))
		place_after_others(file, member, places);
	else if (status == 0)
		status = xpcs_nexus_place_frames(nexus, member->survey.frames, stack->frames,
		                                 places, err);
	if (status == 0)
		status = add_frames(file, member, places, err);
	if (status == 0)
		buffer_append(&nexus->places, places, stored * sizeof *places);
	free(places);
	return status < 0 ? -1 : buffer_check(&nexus->places, err);
}

/* The file's frames before this one must be there. */
static int64_t
frames_needed(const struct frame_file *file)
{
	const struct frames_options *options = file->options;

	return file->growing || options->incomplete ? 0
	       : options->end > 0                   ? options->end
	                                            : INT64_MAX;
}

/* The files of a run that is followed may have been seen while they were half written. */
static int
allow_growth(const char *path, const struct hdf5_survey *survey, struct error *err)
{
	int status = watch_allow(path, WATCH_GROWING, err);

	for (size_t i = 0; status == 0 && i < BUFFER_COUNT(&survey->sources, struct hdf5_source);
	     i++)
		status =
			watch_allow(BUFFER_ITEMS(&survey->sources, struct hdf5_source)[i].path.data,
		                    WATCH_GROWING, err);
	return status;
}

/* Add the frames of a data set: 1, 0 if its file is missing or unreadable, or -1. */
static int
add_member(struct nexus *nexus, const char *name, struct error *err)
{
	struct frame_file *file = nexus->file;
	struct member member = {
		.survey = {(uint64_t)int_max(frames_needed(file) - file->info.count, 0),
	                   file->info.fingerprint}};
	struct buffer path = {0}, target = {0};
	int status = 0;

	hdf5_follow_link(nexus->h5, name, &path, &target);
	const hid_t holder = hdf5_open(buffer_string(&path), err);
	const bool found = holder >= 0 && hdf5_has(holder, buffer_string(&target));
	if (holder >= 0)
		H5Fclose(holder);
	if (found) {
		/* HDF5 cannot have one file open in two ways, and a growing stack needs its own. */
		H5Fclose(nexus->h5);
		ssize_t stack = add_stack(file, path.data, target.data, &member, false, err);

		if ((nexus->h5 = hdf5_open(file->path, err)) < 0)
			stack = -1;

		member.stack = (uint32_t)stack;
		status = stack < 0 || place_member(nexus, &member, err) < 0 ? -1 : 1;
	} else if (strcmp(buffer_string(&path), file->path) == 0) {
		error_set(err, "%s: has no %s", file->path, name);
	} else {
		error_set(err,
		          "%s: %s links to %s, which is missing or unreadable; put it beside this "
		          "file, "
		          "or read the %" PRId64
		          " frames before it with --end, or all that there are with --incomplete",
		          file->path, name, buffer_string(&path), file->info.count);
	}
	if (file->growing && allow_growth(path.data, &member.survey, err) < 0)
		status = -1;
	hdf5_survey_free(&member.survey);
	buffer_free(&path);
	buffer_free(&target);
	return status;
}

static void
name_link(const struct nexus *nexus, long number, char name[NEXUS_PATH_BYTES])
{
	snprintf(name, NEXUS_PATH_BYTES, "%s/data_%06ld", nexus->stack, number);
}

static bool
link_has_file(const struct nexus *nexus, long number)
{
	char name[NEXUS_PATH_BYTES];
	struct buffer path = {0}, target = {0};

	name_link(nexus, number, name);
	hdf5_follow_link(nexus->h5, name, &path, &target);
	const bool found = access(buffer_string(&path), F_OK) == 0;
	buffer_free(&path);
	buffer_free(&target);
	return found;
}

/* Past a missing file, only the detector's numbers can tell where the next one belongs. */
static int
add_links(struct nexus *nexus, struct error *err)
{
	struct frame_file *file = nexus->file;
	struct stacks *all = file->state;
	long missing = 0;

	for (long number = 1; number <= nexus->links; number++) {
		char name[NEXUS_PATH_BYTES];
		/* A file is known to be full only if the next was there before it was read. */
		const bool is_latest =
			file->growing && number < nexus->links && !link_has_file(nexus, number + 1);

		name_link(nexus, number, name);
		const int status = add_member(nexus, name, err);
		if (status < 0 || (status == 0 && (file->info.count == 0 ||
		                                   file->info.count < frames_needed(file))))
			return -1;
		all->is_partial |= status == 0 || is_latest;
		if (file->growing && all->is_partial)
			return 0;
		missing += status == 0;
		if (status == 0 && (file->first_number < 0 || !file->options->incomplete)) {
			missing += nexus->links - number;
			break;
		}
	}
	/* The last file can be read before it is full, once its writer has flushed it. */
	const double planned = xpcs_nexus_planned_frames(nexus);
	all->is_partial |= isnan(planned) ? stack_at(file, 0)->frames * (hsize_t)nexus->links >
	                                            (hsize_t)file->info.count
	                                  : planned > (double)file->info.count;
	if (missing > 0 && file->options->incomplete)
		report_warning("%s: %ld of its %ld data files are missing or cannot be used",
		               file->path, missing, nexus->links);
	return 0;
}

static int
compare_stretches(const void *left, const void *right)
{
	const struct stretch *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static int
add_members(struct nexus *nexus, struct error *err)
{
	struct frame_file *file = nexus->file;
	struct stacks *all = file->state;

	file->info.count = 0;
	if (xpcs_nexus_find(nexus, err) < 0 ||
	    (nexus->links > 0 ? add_links(nexus, err) < 0
	                      : add_member(nexus, nexus->stack, err) <= 0))
		return -1;
	struct stretch *stretches = BUFFER_ITEMS(&all->stretches, struct stretch);
	const size_t count = BUFFER_COUNT(&all->stretches, struct stretch);

	if (count == 0)
		return error_set(err, "%s: %s: no frame of it was ever written", file->path,
		                 nexus->stack);
	qsort(stretches, count, sizeof *stretches, compare_stretches);
	const int64_t written = stretches[count - 1].start + stretches[count - 1].count;
	if (file->growing)
		return 0;
	if (file->options->incomplete && written < file->info.count) {
		report_warning("%s: ends after %" PRId64 " of its %" PRId64 " frames", file->path,
		               written, file->info.count);
		file->last_number -= file->info.count - written;
		file->info.count = written;
	}
	if (stack_at(file, stretches[count - 1].stack)->is_growing)
		report_warning("%s: its writer is still at work, or has died; %" PRId64
		               " frames are read",
		               file->path, file->info.count);
	return 0;
}

/* Find the frames of a file that has no state yet, and if `describe` all else that it says. */
static int
scan(struct frame_file *file, bool describe, struct error *err)
{
	if ((file->state = memory_zeros(1, sizeof(struct stacks), err)) == NULL)
		return -1;
	struct nexus nexus = {hdf5_open(file->path, err), file};
	if (nexus.h5 < 0)
		return -1;
	file->first_number = -1;
	file->info.period_s = NAN;
	int status = add_members(&nexus, err);
	if (status == 0 && describe)
		status = xpcs_nexus_describe(&nexus, err);
	if (status == 0)
		xpcs_nexus_read_times(&nexus);
	if (nexus.h5 >= 0)
		H5Fclose(nexus.h5);
	buffer_free(&nexus.places);
	return status;
}

static void
free_stacks(struct stacks *all)
{
	xpcs_stack_let_go(all);
	for (size_t i = 0; i < BUFFER_COUNT(&all->stacks, struct stack); i++) {
		free(BUFFER_ITEMS(&all->stacks, struct stack)[i].path);
		free(BUFFER_ITEMS(&all->stacks, struct stack)[i].name);
		buffer_free(&BUFFER_ITEMS(&all->stacks, struct stack)[i].pieces);
	}
	buffer_free(&all->stacks);
	buffer_free(&all->stretches);
}

static void
stack_close(struct frame_file *file)
{
	if (file->state != NULL)
		free_stacks(file->state);
	free(file->state);
}

/* Whether a run is still being written, as far as its files show; `trial` gets what they hold. */
static bool
is_partial(struct frame_file *trial, int *status, struct error *err)
{
	trial->growing = true;
	*status = scan(trial, false, err);
	return *status < 0 ? err->kind != ERROR_MISUSE
	                   : ((struct stacks *)trial->state)->is_partial;
}

/* A run that is followed is opened once it has a frame. */
static int
stack_open(struct frame_file *file, struct error *err)
{
	const double deadline = xpcs_frame_deadline(file->options, file->changed);

	for (int status = -1; file->options->patience_s > 0;) {
		struct frame_file trial = *file;
		const bool partial = is_partial(&trial, &status, err);

		stack_close(&trial);
		file->growing = partial && status == 0;
		if (!partial || status == 0 || !xpcs_frame_wait(deadline))
			break;
	}
	return scan(file, true, err);
}

/* Until the last look, a file that cannot be read is taken to be half written. */
static int
stack_grow(struct frame_file *file, bool last, struct error *err)
{
	struct stacks *all = file->state;
	struct frame_file trial = *file;
	int status = 0;

	xpcs_stack_let_go(all);
	if (!last && !is_partial(&trial, &status, err)) {
		stack_close(&trial);
		last = true;
	}
	if (last) {
		trial.growing = false;
		status = scan(&trial, false, err);
	}
	if (status == 0 && trial.info.count < file->info.count)
		status = error_set(err, "%s: has fewer frames than before", file->path);
	if (status == 0) {
		struct stacks *fresh = trial.state;

		free_stacks(all);
		all->stacks = fresh->stacks;
		all->stretches = fresh->stretches;
		fresh->stacks = fresh->stretches = (struct buffer){0};
		file->info.count = trial.info.count;
		file->info.period_s = trial.info.period_s;
		file->changed = trial.changed;
		file->growing = !last;
	}
	stack_close(&trial);
	return last ? status : 0;
}

static int
stack_finish(struct frame_file *file, int64_t end, struct error *err)
{
	(void)end;
	(void)err;
	xpcs_stack_let_go(file->state);
	return 0;
}

static int
compare_frame_to_stretch(const void *key, const void *item)
{
	const int64_t frame = *(const int64_t *)key;
	const struct stretch *stretch = item;

	return (frame >= stretch->start + stretch->count) - (frame < stretch->start);
}

static bool
stack_is_lost(const struct frame_file *file, int64_t frame)
{
	const struct stacks *all = file->state;

	return bsearch(&frame, all->stretches.data, BUFFER_COUNT(&all->stretches, struct stretch),
	               sizeof(struct stretch), compare_frame_to_stretch) == NULL;
}

const struct frame_format xpcs_stack_format = {
	"HDF5",       FRAME_HDF5,        stack_recognise, stack_open, xpcs_stack_fetch,
	stack_finish, xpcs_stack_decode, stack_close,     stack_grow, stack_is_lost};
