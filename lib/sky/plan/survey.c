/* From the operands to the images of a plan.  Other files that *.fits matches are left out. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"
#include "base/threads.h"
#include "sky/plan/inspect.h"

/* One input on its way through a worker. */
struct visit {
	struct sky_name name;
	struct sky_found found;
	int status;
	struct error failure;
};

/* What the headers of an input say that it is. */
struct role {
	uint64_t exposure;
	enum sky_map_type map_type;
	size_t first, count; /* its images in the plan */
};

struct survey {
	struct sky_plan *plan;
	struct sky_request *request;
	struct buffer roles;  /* of struct role, one for each name */
	struct buffer names;  /* of struct sky_name */
	struct buffer labels; /* of struct sky_label, one for each image of the plan */
	size_t next, skipped;
	struct visit *visits;
};

static bool
is_map(const struct survey *survey, struct sky_name name, size_t *stem)
{
	return name.hdu == SKY_EVERY_HDU && !name.is_listed &&
	       sky_map_type_of(name.path, survey->request->suffixes, stem) != SKY_NO_MAP;
}

static bool
is_survey_map(struct sky_name name)
{
	return name.hdu == SKY_EVERY_HDU && !name.is_listed && sky_survey_map_type(name.path) >= 0;
}

/* A list may name maps and .head files, so that kv-run copies them to the nodes. */
static bool
is_companion(const struct survey *survey, struct sky_name name)
{
	size_t stem;

	return is_map(survey, name, &stem) || is_survey_map(name) ||
	       io_has_ending(name.path, ".head");
}

struct stem {
	const char *path;
	size_t size;
};

static int
compare_stems(const void *left, const void *right)
{
	const struct stem *a = left, *b = right;
	const int order = memcmp(a->path, b->path, size_min(a->size, b->size));

	return order != 0 ? order : (a->size > b->size) - (a->size < b->size);
}

/* A map that is an operand must not be passed over because its image looks for other names. */
static int
check_paired(const struct sky_request *request, const char *map, const char *image,
             struct error *err)
{
	size_t stem;
	enum sky_map_type type = sky_map_type_of(map, request->suffixes, &stem);
	const bool is_mask = type == SKY_MASK_MAP;
	char *found = NULL;
	struct error later; /* inspecting the image meets it again, and may skip the image */

	if (is_mask ? request->mask_extension != NULL || request->no_mask
	            : request->weight_extension != NULL || request->weight_type == SKY_NO_MAP)
		return 0;
	const bool is_missed =
		sky_find_map(image, request->suffixes, is_mask, &found, &type, &later) == 0 &&
		found == NULL;
	free(found);
	return is_missed ? error_set(err, "%s: to pair it with %s, give --%s-suffix %s", map, image,
	                             is_mask ? "mask" : "weight", map + stem)
	                 : 0;
}

/* Where a name leaves it open whether a file is an image or a map, ask. */
static int
check_role(const struct survey *survey, struct sky_name name, const struct stem *stems,
           size_t count, struct error *err)
{
	struct stem wanted = {name.path, 0};
	const bool is_known = is_map(survey, name, &wanted.size);

	if (name.is_listed || is_survey_map(name))
		return 0;
	if (!is_known && (name.hdu != SKY_EVERY_HDU || !sky_may_be_map(name.path, &wanted.size)))
		return 0;
	const struct stem *image = bsearch(&wanted, stems, count, sizeof *stems, compare_stems);
	if (is_known && image == NULL)
		return error_set(err,
		                 "%s: is named like a weight map or a mask, but its image is "
		                 "not an input; leave it out, or stack it as %s[0]",
		                 name.path, name.path);
	if (is_known)
		return check_paired(survey->request, name.path, image->path, err);
	if (image != NULL)
		return error_set(
			err,
			"%s: is named like a map of %s; leave it out, use it with "
			"--weight-suffix and --weights or with --mask-suffix, or stack it as %s[0]",
			name.path, image->path, name.path);
	return 0;
}

static int
check_roles(const struct survey *survey, struct error *err)
{
	const struct sky_name *names = BUFFER_ITEMS(&survey->names, struct sky_name);
	const size_t count = BUFFER_COUNT(&survey->names, struct sky_name);
	struct stem *stems = memory_zeros(count, sizeof *stems, err);
	int status = stems == NULL ? -1 : 0;

	for (size_t i = 0; status == 0 && i < count; i++)
		stems[i] = (struct stem){names[i].path, sky_stem_length(names[i].path)};
	if (status == 0)
		qsort(stems, count, sizeof *stems, compare_stems);
	for (size_t i = 0; status == 0 && i < count; i++)
		status = check_role(survey, names[i], stems, count, err);
	free(stems);
	return status;
}

static int
take_file(void *context, int worker, struct error *err)
{
	struct survey *survey = context;

	(void)err;
	if (survey->next == BUFFER_COUNT(&survey->names, struct sky_name))
		return 0;
	survey->visits[worker].name = BUFFER_ITEMS(&survey->names, struct sky_name)[survey->next++];
	report_progress("headers", survey->next, BUFFER_COUNT(&survey->names, struct sky_name));
	return 1;
}

static int
inspect_file(void *context, int worker, struct error *err)
{
	const struct survey *survey = context;
	struct visit *visit = &survey->visits[worker];

	(void)err;
	sky_found_free(&visit->found);
	visit->found = (struct sky_found){0};
	visit->status =
		is_companion(survey, visit->name)
			? 0
			: sky_inspect(visit->name, survey->request, &visit->found, &visit->failure);
	return 0;
}

static int
give_images(void *context, int worker, struct error *err)
{
	struct survey *survey = context;
	struct visit *visit = &survey->visits[worker];
	struct sky_found *found = &visit->found;
	struct sky_plan *plan = survey->plan;

	if (visit->status < 0 && !plan->job.skip_bad) {
		*err = visit->failure;
		return -1;
	}
	if (visit->status < 0) {
		report_warning("skipped: %s", visit->failure.text);
		survey->skipped++;
	}
	const struct role role = {
		found->exposure, found->map_type, sky_plan_count(plan),
		visit->status < 0 ? 0 : BUFFER_COUNT(&found->images, struct sky_image)};
	buffer_append(&survey->roles, &role, sizeof role);
	if (role.count == 0)
		return sky_plan_ignore_file(plan, visit->name.path, err);
	buffer_append(&survey->labels, found->labels.data, found->labels.size);
	found->labels.size = survey->labels.failed ? found->labels.size : 0;
	buffer_append(&plan->images, found->images.data, found->images.size);
	if (buffer_check(&plan->images, err) < 0)
		return -1;
	found->images.size = 0;
	if (sky_plan_count(plan) > SKY_IMAGES_MAX)
		return error_set(err, "a plan holds at most %d images", SKY_IMAGES_MAX);
	return buffer_check(&survey->labels, err);
}

static int
compare_parts(const void *left, const void *right)
{
	const struct sky_part *a = left, *b = right;

	if (a->fingerprint != b->fingerprint)
		return a->fingerprint < b->fingerprint ? -1 : 1;
	return a->hdu != b->hdu ? (a->hdu < b->hdu ? -1 : 1) : strcmp(a->file, b->file);
}

/* The same photons twice would overstate the depth. */
static int
refuse_repeats(const struct sky_plan *plan, struct error *err)
{
	const size_t count = sky_plan_count(plan);
	struct sky_part *parts = memory_zeros(count, sizeof *parts, err);
	size_t copies = 0, first = 0;
	int status = 0;

	if (parts == NULL)
		return -1;
	for (size_t i = 0; i < count; i++)
		parts[i] = sky_plan_image(plan, i)->pixels;
	qsort(parts, count, sizeof *parts, compare_parts);
	for (size_t i = 1; status == 0 && i < count; i++) {
		if (parts[i].fingerprint != parts[i - 1].fingerprint ||
		    parts[i].hdu != parts[i - 1].hdu)
			continue;
		if (strcmp(parts[i].file, parts[i - 1].file) == 0)
			status = error_set(err, "%s: is named twice; give each input once",
			                   parts[i].file);
		first = copies++ == 0 ? i : first;
	}
	if (status == 0 && copies > 0)
		report_warning("%s is a copy of %s; %zu of %zu images repeat another, so WEIGHT is "
		               "overstated",
		               parts[first].file, parts[first - 1].file, copies, count);
	free(parts);
	return status;
}

/* Give a map to the one image of the same exposure: 1, 0 if an image has it already, or -1. */
static int
adopt_map(struct survey *survey, size_t map, struct error *err)
{
	struct sky_name *names = BUFFER_ITEMS(&survey->names, struct sky_name);
	const struct role *roles = BUFFER_ITEMS(&survey->roles, struct role);
	const bool is_mask = roles[map].map_type == SKY_MASK_MAP;
	size_t candidates = 0, image = 0;

	for (size_t i = 0; i < BUFFER_COUNT(&survey->roles, struct role); i++) {
		if (roles[i].count == 0)
			continue;
		const struct sky_image *first = sky_plan_image(survey->plan, roles[i].first);
		if (strcmp(is_mask ? first->mask.file : first->weights.file, names[map].path) == 0)
			return 0;
		if (roles[i].exposure == roles[map].exposure && candidates++ == 0)
			image = i;
	}
	char **slot = is_mask ? &names[image].mask : &names[image].weight;
	if (candidates == 1 && *slot == NULL)
		return (*slot = strdup(names[map].path)) == NULL ? error_memory(err) : 1;
	error_set(err,
	          "%s: its header says that it is a %s map, but not of which image; pair them with "
	          "--inputs, or stack it as %s[N]",
	          names[map].path, SKY_MAP_NAMES[roles[map].map_type], names[map].path);
	if (!survey->plan->job.skip_bad)
		return -1;
	report_warning("skipped: %s", err->text);
	return 0;
}

/* For the maps that only their headers show to be such.  Returns whether any was paired, or -1. */
static int
adopt_maps(struct survey *survey, struct error *err)
{
	const struct sky_request *request = survey->request;
	int any = 0;

	for (size_t i = 0; i < BUFFER_COUNT(&survey->roles, struct role); i++) {
		const enum sky_map_type type =
			BUFFER_ITEMS(&survey->roles, struct role)[i].map_type;
		const bool is_unwanted = type == SKY_MASK_MAP ? request->no_mask
		                                              : request->weight_type == SKY_NO_MAP;
		const int status =
			type == SKY_NO_MAP || is_unwanted ? 0 : adopt_map(survey, i, err);

		if (status < 0)
			return -1;
		any |= status;
	}
	return any;
}

static int
inspect_all(struct survey *survey, struct error *err)
{
	static const struct conveyor steps = {take_file, inspect_file, give_images};

	sky_plan_clear(survey->plan);
	sky_labels_free(&survey->labels);
	survey->roles.size = survey->next = survey->skipped = 0;
	return threads_convey(survey->request->threads, &steps, survey, err) < 0
	               ? -1
	               : buffer_check(&survey->roles, err);
}

static void
note_own_maps(const struct survey *survey, size_t offset, const char *use, const char *option)
{
	const size_t total = sky_plan_count(survey->plan);
	const char *name = NULL;
	size_t count = 0;

	for (size_t i = 0; i < total; i++) {
		const char *own = survey->labels.data + i * sizeof(struct sky_label) + offset;

		if (own[0] != '\0' && count++ == 0)
			name = own;
	}
	if (count > 0)
		report_note("%zu of %zu images are %s by their extension %s; to ignore it, give %s",
		            count, total, use, name, option);
}

static int
read_names(struct survey *survey, struct paths operands, struct error *err)
{
	struct sky_request *request = survey->request;

	if (request->table != NULL && sky_names_from_table(request->table, &survey->names, err) < 0)
		return -1;
	for (size_t i = 0; i < BUFFER_COUNT(&survey->names, struct sky_name); i++)
		if (!isnan(BUFFER_ITEMS(&survey->names, struct sky_name)[i].zero_point))
			request->has_listed_zero_points = true;
	if (sky_names_expand(operands, &survey->names, err) < 0)
		return -1;
	for (size_t i = 0; i < BUFFER_COUNT(&survey->names, struct sky_name); i++)
		request->files +=
			!is_companion(survey, BUFFER_ITEMS(&survey->names, struct sky_name)[i]);
	return check_roles(survey, err);
}

static int
run_survey(struct survey *survey, struct paths operands, struct error *err)
{
	struct sky_plan *plan = survey->plan;

	if (read_names(survey, operands, err) < 0 || inspect_all(survey, err) < 0)
		return -1;
	const int adopted = adopt_maps(survey, err);
	if (adopted < 0 || (adopted > 0 && inspect_all(survey, err) < 0))
		return -1;
	if (survey->skipped > 0)
		report_warning("%zu of %zu files were skipped", survey->skipped, survey->next);
	plan->job.images = (int64_t)sky_plan_count(plan);
	if (plan->job.images == 0)
		return error_set(err, "there are no images to co-add");
	note_own_maps(survey, offsetof(struct sky_label, own_weights), "weighted",
	              "--weights none");
	note_own_maps(survey, offsetof(struct sky_label, own_mask), "masked",
	              "--mask-extension none");
	if (refuse_repeats(plan, err) < 0)
		return -1;
	return sky_reconcile(plan, BUFFER_ITEMS(&survey->labels, struct sky_label), survey->request,
	                     err);
}

int
sky_survey(struct sky_plan *plan, struct paths operands, const struct sky_request *request,
           struct error *err)
{
	struct sky_request completed = *request;
	struct survey survey = {.plan = plan, .request = &completed};

	survey.visits = memory_zeros((size_t)request->threads, sizeof *survey.visits, err);
	if (survey.visits == NULL)
		return -1;
	const int status = run_survey(&survey, operands, err);
	for (int i = 0; i < request->threads; i++)
		sky_found_free(&survey.visits[i].found);
	free(survey.visits);
	sky_names_free(&survey.names);
	sky_labels_free(&survey.labels);
	buffer_free(&survey.roles);
	return status;
}
