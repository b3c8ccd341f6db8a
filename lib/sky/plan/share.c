#include "sky/plan/share.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/output.h"
#include "base/watch.h"

#define NO_IMAGE SIZE_MAX

/* A file that the plan mentions. */
struct mention {
	const char *path, *base;
	size_t image;
};

struct directory {
	struct sky_plan *plan;
	struct buffer mentions; /* of struct mention, by base name */
	const char **paths;     /* for each image, where an operand says it is; or NULL */
};

static int
compare_mentions(const void *left, const void *right)
{
	const struct mention *a = left, *b = right;

	return strcmp(a->base, b->base);
}

static void
mention(struct directory *directory, const char *path, size_t image)
{
	const struct mention item = {path, sky_base_name(path), image};

	if (path[0] != '\0')
		buffer_append(&directory->mentions, &item, sizeof item);
}

static int
list_mentions(struct directory *directory, struct error *err)
{
	const struct sky_plan *plan = directory->plan;

	for (size_t i = 0; i < sky_plan_count(plan); i++) {
		mention(directory, sky_plan_image(plan, i)->pixels.file, i);
		mention(directory, sky_plan_image(plan, i)->weights.file, NO_IMAGE);
		mention(directory, sky_plan_image(plan, i)->mask.file, NO_IMAGE);
	}
	for (size_t i = 0; i < BUFFER_COUNT(&plan->others, char *); i++)
		mention(directory, BUFFER_ITEMS(&plan->others, char *)[i], NO_IMAGE);
	if (directory->mentions.size > 0)
		qsort(directory->mentions.data, BUFFER_COUNT(&directory->mentions, struct mention),
		      sizeof(struct mention), compare_mentions);
	return buffer_check(&directory->mentions, err);
}

/* The number of bytes that two paths share at their ends; more if they are equal. */
static size_t
shared_ending(const char *a, const char *b)
{
	const size_t size_a = strlen(a), size_b = strlen(b);
	size_t shared = 0;

	while (shared < size_a && shared < size_b &&
	       a[size_a - 1 - shared] == b[size_b - 1 - shared])
		shared++;
	return shared + (shared == size_a && shared == size_b);
}

/* Find an operand in the plan by its base name, and among several by the most similar path. */
static int
claim(struct directory *directory, struct sky_name name, struct error *err)
{
	const struct mention *all = BUFFER_ITEMS(&directory->mentions, struct mention);
	const size_t count = BUFFER_COUNT(&directory->mentions, struct mention);
	const struct mention wanted = {name.path, sky_base_name(name.path), NO_IMAGE};
	const struct mention *first =
		count == 0 ? NULL : bsearch(&wanted, all, count, sizeof *all, compare_mentions);

	if (first == NULL && io_has_ending(name.path, ".head"))
		return 0;
	if (first == NULL)
		return error_set(err, "%s: is not in the plan; run coadd-plan again", name.path);
	while (first > all && compare_mentions(first - 1, &wanted) == 0)
		first--;
	const struct mention *end = first, *best = first;
	for (; end < all + count && compare_mentions(end, &wanted) == 0; end++)
		if (shared_ending(end->path, name.path) > shared_ending(best->path, name.path))
			best = end;
	for (const struct mention *at = first; at < end; at++)
		if (at->image != NO_IMAGE && strcmp(at->path, best->path) == 0 &&
		    (name.hdu == SKY_EVERY_HDU ||
		     name.hdu == sky_plan_image(directory->plan, at->image)->pixels.hdu))
			directory->paths[at->image] = name.path;
	return 0;
}

static bool
share_folder(const char *a, const char *b)
{
	const size_t size = (size_t)(sky_base_name(a) - a);

	return sky_base_name(b) == b + size && strncmp(a, b, size) == 0;
}

/* The image moves to the folder of `path`, and so do the maps that lay beside it. */
static int
move_image(struct sky_image *image, const char *path, struct error *err)
{
	char **const files[] = {&image->weights.file, &image->mask.file, &image->pixels.file};

	for (size_t i = 0; i < COUNT_OF(files); i++) {
		char *moved;

		if ((*files[i])[0] == '\0' || !share_folder(*files[i], image->pixels.file))
			continue;
		if (asprintf(&moved, "%.*s%s", (int)(sky_base_name(path) - path), path,
		             sky_base_name(*files[i])) < 0)
			return error_memory(err);
		free(*files[i]);
		*files[i] = moved;
	}
	return 0;
}

static int
protect_image(const struct sky_image *image, struct error *err)
{
	return watch_input(image->pixels.file, err) < 0 || watch_input(image->weights.file, err) < 0
	               ? -1
	               : watch_input(image->mask.file, err);
}

static int
take_share(const struct directory *directory, bool all, struct part part, struct buffer *images,
           struct error *err)
{
	const struct sky_plan *plan = directory->plan;
	uint64_t named = 0, rank = 0;

	for (size_t i = 0; i < sky_plan_count(plan); i++)
		named += all || directory->paths[i] != NULL;
	for (size_t i = 0; i < sky_plan_count(plan); i++) {
		if (!all && directory->paths[i] == NULL)
			continue;
		if ((!all && move_image(sky_plan_image(plan, i), directory->paths[i], err) < 0) ||
		    protect_image(sky_plan_image(plan, i), err) < 0)
			return -1;
		if (rank >= io_part_start(part, named) && rank < io_part_end(part, named))
			buffer_append(images, &i, sizeof i);
		rank++;
	}
	return buffer_check(images, err);
}

int
sky_plan_share(struct sky_plan *plan, struct paths operands, struct part part,
               struct buffer *images, struct error *err)
{
	struct directory directory = {
		plan, {0}, memory_zeros(sky_plan_count(plan), sizeof(char *), err)};
	struct buffer names = {0};
	int status = directory.paths == NULL || sky_names_expand(operands, &names, err) < 0
	                     ? -1
	                     : list_mentions(&directory, err);

	for (size_t i = 0; status == 0 && i < BUFFER_COUNT(&names, struct sky_name); i++)
		status = claim(&directory, BUFFER_ITEMS(&names, struct sky_name)[i], err);
	if (status == 0)
		status = take_share(&directory, operands.count == 0, part, images, err);
	sky_names_free(&names);
	buffer_free(&directory.mentions);
	free(directory.paths);
	return status;
}
