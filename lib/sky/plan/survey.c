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

struct survey {
	struct sky_plan *plan;
	const struct sky_request *request;
	struct buffer names;  /* of struct sky_name */
	struct buffer labels; /* of struct sky_label, one for each image of the plan */
	size_t next, skipped;
	struct visit *visits;
};

static bool
is_map(const struct survey *survey, struct sky_name name, size_t *stem)
{
	return name.hdu == SKY_EVERY_HDU &&
	       sky_map_type_of(name.path, survey->request->suffixes, stem) != SKY_NO_MAP;
}

/* A list may name maps and .head files, so that kv-run copies them to the nodes. */
static bool
is_companion(const struct survey *survey, struct sky_name name)
{
	size_t stem;

	return is_map(survey, name, &stem) || io_has_ending(name.path, ".head");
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

	if (is_mask ? request->mask_extension != NULL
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
	if (visit->status < 0 || found->images.size == 0)
		return sky_plan_ignore_file(plan, visit->name.path, err);
	buffer_append(&survey->labels, found->labels.data, found->labels.size);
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

static int
run_survey(struct survey *survey, struct paths operands, struct error *err)
{
	static const struct conveyor steps = {take_file, inspect_file, give_images};
	struct sky_plan *plan = survey->plan;

	if (sky_names_expand(operands, &survey->names, err) < 0 || check_roles(survey, err) < 0 ||
	    threads_convey(survey->request->threads, &steps, survey, err) < 0)
		return -1;
	if (survey->skipped > 0)
		report_warning("%zu of %zu files were skipped", survey->skipped, survey->next);
	plan->job.images = (int64_t)sky_plan_count(plan);
	if (plan->job.images == 0)
		return error_set(err, "there are no images to co-add");
	if (refuse_repeats(plan, err) < 0)
		return -1;
	return sky_reconcile(plan, BUFFER_ITEMS(&survey->labels, struct sky_label), survey->request,
	                     err);
}

int
sky_survey(struct sky_plan *plan, struct paths operands, const struct sky_request *request,
           struct error *err)
{
	struct survey survey = {.plan = plan, .request = request};

	survey.visits = memory_zeros((size_t)request->threads, sizeof *survey.visits, err);
	if (survey.visits == NULL)
		return -1;
	const int status = run_survey(&survey, operands, err);
	for (int i = 0; i < request->threads; i++)
		sky_found_free(&survey.visits[i].found);
	free(survey.visits);
	sky_names_free(&survey.names);
	buffer_free(&survey.labels);
	return status;
}
