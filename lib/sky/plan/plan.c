#include "sky/plan/plan.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "kv/fields.h"
#include "sky/fits/fits.h"

const char *const SKY_METHOD_NAMES[] = {"mesh", "match", "none", NULL};
const char *const SKY_KERNEL_NAMES[] = {"lanczos3", "lanczos2", "lanczos4", "bilinear",
                                        "nearest",  "area",     NULL};
const char *const SKY_CONSERVED_NAMES[] = {"counts", "brightness", "fixed", NULL};
const char *const SKY_SOURCE_NOISE_NAMES[] = {"auto", "yes", "no", NULL};

static const char PLAN_KIND[] = "coadd.plan", VERSION_FACT[] = "coadd.version";
static const char OTHERS_LAYOUT[] = "file:text";

/* What decides the pixels of any one image. */
static const struct kv_field METHOD_FIELDS[] = {
	KV_FIELD_TEXT(struct sky_job, "coadd.wcs", grid.wcs),
	KV_FIELD_INT(struct sky_job, "coadd.width", grid.width, 1, SKY_GRID_SIDE_MAX),
	KV_FIELD_INT(struct sky_job, "coadd.height", grid.height, 1, SKY_GRID_SIDE_MAX),
	KV_FIELD_INT(struct sky_job, "coadd.tile_width", grid.tile_width, 0, SKY_GRID_SIDE_MAX),
	KV_FIELD_INT(struct sky_job, "coadd.tile_height", grid.tile_height, 0, SKY_GRID_SIDE_MAX),
	KV_FIELD_INT(struct sky_job, "coadd.overlap", grid.overlap, 0, SKY_GRID_SIDE_MAX),
	KV_FIELD_WORD(struct sky_job, "coadd.sky", method, SKY_METHOD_NAMES),
	KV_FIELD_WORD(struct sky_job, "coadd.kernel", kernel, SKY_KERNEL_NAMES),
	KV_FIELD_REAL(struct sky_job, "coadd.pixfrac", pixfrac),
	KV_FIELD_INT(struct sky_job, "coadd.mesh", mesh, SKY_MESH_MIN, SKY_IMAGE_SIDE_MAX),
	KV_FIELD_INT(struct sky_job, "coadd.mesh_filter", filter, 1, SKY_FILTER_MAX),
	KV_FIELD_INT(struct sky_job, "coadd.trim_left", trim[0], 0, SKY_IMAGE_SIDE_MAX),
	KV_FIELD_INT(struct sky_job, "coadd.trim_right", trim[1], 0, SKY_IMAGE_SIDE_MAX),
	KV_FIELD_INT(struct sky_job, "coadd.trim_bottom", trim[2], 0, SKY_IMAGE_SIDE_MAX),
	KV_FIELD_INT(struct sky_job, "coadd.trim_top", trim[3], 0, SKY_IMAGE_SIDE_MAX),
	KV_FIELD_REAL(struct sky_job, "coadd.blank_low", blank[0]),
	KV_FIELD_REAL(struct sky_job, "coadd.blank_high", blank[1]),
	KV_FIELD_INT(struct sky_job, "coadd.mask_bits", mask_bits, 0, INT64_MAX),
	KV_FIELD_END};

static const struct kv_field JOB_FIELDS[] = {
	KV_FIELD_TEXT(struct sky_job, "coadd.only", only),
	KV_FIELD_INT(struct sky_job, "coadd.skip_bad", skip_bad, 0, 1),
	KV_FIELD_INT(struct sky_job, "coadd.bin", bin, 1, SKY_BLOCK),
	KV_FIELD_INT(struct sky_job, "coadd.solved", solved, 0, 1),
	KV_FIELD_INT(struct sky_job, "coadd.images", images, 1, SKY_IMAGES_MAX),
	KV_FIELD_TEXT(struct sky_job, "coadd.unit", unit),
	KV_FIELD_TEXT(struct sky_job, "coadd.filter", band),
	KV_FIELD_TEXT(struct sky_job, "coadd.object", object),
	KV_FIELD_LABEL(struct sky_job, "coadd.history", history),
	KV_FIELD_REAL(struct sky_job, "coadd.zero_point", zero_point),
	KV_FIELD_END};

/* What version 2 has added to each of those. */
static const struct kv_field NEW_METHOD_FIELDS[] = {
	KV_FIELD_INT(struct sky_job, "coadd.interpolate", interpolate, 0, 1), KV_FIELD_END};

static const struct kv_field NEW_JOB_FIELDS[] = {
	KV_FIELD_TEXT(struct sky_job, "coadd.cards", cards),
	KV_FIELD_INT(struct sky_job, "coadd.mix_noise", mix_noise, 0, 1),
	KV_FIELD_INT(struct sky_job, "coadd.align", align, 0, 1),
	KV_FIELD_INT(struct sky_job, "coadd.match_flux", match_flux, 0, 1),
	KV_FIELD_INT(struct sky_job, "coadd.pixel_axes", pixel_axes, 0, 1),
	KV_FIELD_END};

/* Stored only if it is not the default. */
static const struct kv_field NOISE_FIELDS[] = {KV_FIELD_WORD(struct sky_job,
                                                             "coadd.asked.source_noise",
                                                             source_noise, SKY_SOURCE_NOISE_NAMES),
                                               KV_FIELD_END};

static const struct kv_field LAYOUT_FIELDS[] = {
	KV_FIELD_TEXT(struct sky_grid_request, "coadd.asked.grid", template),
	KV_FIELD_TEXT(struct sky_grid_request, "coadd.asked.center", center),
	KV_FIELD_INT(struct sky_grid_request, "coadd.asked.width", width, 0, SKY_GRID_SIDE_MAX),
	KV_FIELD_INT(struct sky_grid_request, "coadd.asked.height", height, 0, SKY_GRID_SIDE_MAX),
	KV_FIELD_REAL(struct sky_grid_request, "coadd.asked.scale", scale),
	KV_FIELD_INT(struct sky_grid_request, "coadd.asked.projection", projection, SKY_AUTOMATIC,
                     SKY_PROJECTIONS - 1),
	KV_FIELD_INT(struct sky_grid_request, "coadd.asked.frame", system, SKY_AUTOMATIC,
                     SKY_SUPERGALACTIC),
	KV_FIELD_END};

static const struct kv_field IMAGE_FIELDS[] = {
	KV_FIELD_LABEL(struct sky_image, "file", pixels.file),
	KV_FIELD_INT(struct sky_image, "hdu", pixels.hdu, 0, SKY_HDUS_MAX),
	KV_FIELD_INT(struct sky_image, "fingerprint", pixels.fingerprint, 0, INT64_MAX),
	KV_FIELD_LABEL(struct sky_image, "weight_file", weights.file),
	KV_FIELD_INT(struct sky_image, "weight_hdu", weights.hdu, 0, SKY_HDUS_MAX),
	KV_FIELD_INT(struct sky_image, "weight_fingerprint", weights.fingerprint, 0, INT64_MAX),
	KV_FIELD_WORD(struct sky_image, "weight_type", weight_type, SKY_MAP_NAMES),
	KV_FIELD_INT(struct sky_image, "rescale", rescale, 0, 1),
	KV_FIELD_LABEL(struct sky_image, "mask_file", mask.file),
	KV_FIELD_INT(struct sky_image, "mask_hdu", mask.hdu, 0, SKY_HDUS_MAX),
	KV_FIELD_INT(struct sky_image, "mask_fingerprint", mask.fingerprint, 0, INT64_MAX),
	KV_FIELD_INT(struct sky_image, "width", width, 1, SKY_IMAGE_SIDE_MAX),
	KV_FIELD_INT(struct sky_image, "height", height, 1, SKY_IMAGE_SIDE_MAX),
	KV_FIELD_REAL(struct sky_image, "center_x", cap.center.r[0]),
	KV_FIELD_REAL(struct sky_image, "center_y", cap.center.r[1]),
	KV_FIELD_REAL(struct sky_image, "center_z", cap.center.r[2]),
	KV_FIELD_REAL(struct sky_image, "radius", cap.radius),
	KV_FIELD_REAL(struct sky_image, "pixel_scale", pixel_scale),
	KV_FIELD_REAL(struct sky_image, "bias", bias),
	KV_FIELD_REAL(struct sky_image, "scale", scale),
	KV_FIELD_WORD(struct sky_image, "conserve", conserved, SKY_CONSERVED_NAMES),
	KV_FIELD_REAL(struct sky_image, "gain", gain),
	KV_FIELD_REAL(struct sky_image, "exptime", exposure),
	KV_FIELD_REAL(struct sky_image, "mjd", date),
	KV_FIELD_REAL(struct sky_image, "saturate", saturation),
	KV_FIELD_REAL(struct sky_image, "level", plane[0]),
	KV_FIELD_REAL(struct sky_image, "slope_x", plane[1]),
	KV_FIELD_REAL(struct sky_image, "slope_y", plane[2]),
	KV_FIELD_REAL(struct sky_image, "origin_x", origin[0]),
	KV_FIELD_REAL(struct sky_image, "origin_y", origin[1]),
	KV_FIELD_TEXT(struct sky_image, "wcs", wcs),
	KV_FIELD_END};

void
sky_image_free(struct sky_image *image)
{
	kv_fields_free(IMAGE_FIELDS, image);
}

void
sky_job_free(struct sky_job *job)
{
	kv_fields_free(METHOD_FIELDS, job);
	kv_fields_free(JOB_FIELDS, job);
	kv_fields_free(NEW_JOB_FIELDS, job);
}

void
sky_plan_clear(struct sky_plan *plan)
{
	for (size_t i = 0; i < sky_plan_count(plan); i++)
		sky_image_free(sky_plan_image(plan, i));
	for (size_t i = 0; i < BUFFER_COUNT(&plan->others, char *); i++)
		free(BUFFER_ITEMS(&plan->others, char *)[i]);
	buffer_free(&plan->images);
	buffer_free(&plan->others);
}

void
sky_plan_free(struct sky_plan *plan)
{
	sky_plan_clear(plan);
	sky_job_free(&plan->job);
	kv_fields_free(LAYOUT_FIELDS, &plan->layout);
}

static int
add_other(struct sky_plan *plan, const char *file, size_t size, struct error *err)
{
	char **slot = buffer_extend(&plan->others, sizeof *slot);

	return slot == NULL || (*slot = strndup(size > 0 ? file : "", size)) == NULL
	               ? error_memory(err)
	               : 0;
}

int
sky_plan_ignore_file(struct sky_plan *plan, const char *file, struct error *err)
{
	return add_other(plan, file, strlen(file), err);
}

int
sky_plan_drop(struct sky_plan *plan, const bool *dropped, struct error *err)
{
	size_t kept = 0;
	int status = 0;

	for (size_t i = 0; i < sky_plan_count(plan); i++) {
		struct sky_image *image = sky_plan_image(plan, i);

		if (!dropped[i]) {
			*sky_plan_image(plan, kept++) = *image;
			continue;
		}
		status |= sky_plan_ignore_file(plan, image->pixels.file, err);
		sky_image_free(image);
	}
	plan->images.size = kept * sizeof(struct sky_image);
	plan->job.images = (int64_t)kept;
	return status;
}

int
sky_fingerprint(const char *path, int64_t *fingerprint, struct error *err)
{
	const int fd = io_open(path, err);
	uint64_t hash = 0;

	if (fd < 0)
		return -1;
	const int status = hash_file(&hash, fd, path, err);
	close(fd);
	*fingerprint = (int64_t)(hash >> 11); /* 53 bits, which awk keeps exact */
	return status;
}

static uint64_t
hash_method(const struct sky_job *job)
{
	uint64_t hash = kv_fields_hash(0, METHOD_FIELDS, job);

	if (job->source_noise != SKY_NOISE_DETECTED)
		hash = kv_fields_hash(hash, NOISE_FIELDS, job);
	return job->version == 1 ? hash : kv_fields_hash(hash, NEW_METHOD_FIELDS, job);
}

uint64_t
sky_image_hash(const struct sky_job *job, const struct sky_image *image)
{
	return kv_fields_hash(hash_method(job), IMAGE_FIELDS, image);
}

uint64_t
sky_plan_source(const struct sky_plan *plan)
{
	uint64_t hash = kv_fields_hash(hash_method(&plan->job), JOB_FIELDS, &plan->job);

	if (plan->job.version != 1)
		hash = kv_fields_hash(hash, NEW_JOB_FIELDS, &plan->job);
	for (size_t i = 0; i < sky_plan_count(plan); i++)
		hash = kv_fields_hash(hash, IMAGE_FIELDS, sky_plan_image(plan, i));
	return hash;
}

int
sky_job_to_facts(const struct sky_job *job, const char *kind, struct kv_header *header,
                 struct error *err)
{
	if (kv_set(header, "kind", kind, err) < 0 ||
	    kv_set_int(header, VERSION_FACT, SKY_LAYOUT_VERSION, err) < 0 ||
	    kv_fields_to_facts(METHOD_FIELDS, job, header, err) < 0 ||
	    kv_fields_to_facts(NEW_METHOD_FIELDS, job, header, err) < 0 ||
	    kv_fields_to_facts(NEW_JOB_FIELDS, job, header, err) < 0 ||
	    (job->source_noise != SKY_NOISE_DETECTED &&
	     kv_fields_to_facts(NOISE_FIELDS, job, header, err) < 0))
		return -1;
	return kv_fields_to_facts(JOB_FIELDS, job, header, err);
}

int
sky_job_from_facts(struct sky_job *job, const struct kv_header *header, struct error *err)
{
	if (kv_get_int(header, VERSION_FACT, 1, INT64_MAX, &job->version, err) < 0)
		return -1;
	if (job->version > SKY_LAYOUT_VERSION)
		return error_set(err, "was written by a later version of coadd; upgrade Sluice");
	if (kv_fields_from_facts(METHOD_FIELDS, job, header, err) < 0 ||
	    kv_fields_from_facts(JOB_FIELDS, job, header, err) < 0)
		return -1;
	if (job->version > 1 && (kv_fields_from_facts(NEW_METHOD_FIELDS, job, header, err) < 0 ||
	                         kv_fields_from_facts(NEW_JOB_FIELDS, job, header, err) < 0))
		return -1;
	if (kv_get(header, NOISE_FIELDS->name) != NULL &&
	    kv_fields_from_facts(NOISE_FIELDS, job, header, err) < 0)
		return -1;
	if (job->solved && sky_job_needs_stars(job))
		return error_set(err, "says that it is solved, but also that it needs stars");
	if (!(job->pixfrac > 0 && job->pixfrac <= 1) || SKY_BLOCK % job->bin != 0)
		return error_set(err, "coadd.pixfrac or coadd.bin is out of range");
	return sky_grid_check(&job->grid, err);
}

/* The key of an image is its number, so sorting a plan does no harm. */
static int
write_rows(const struct sky_plan *plan, const struct kv_header *header, struct kv_writer *writer,
           struct error *err)
{
	struct kv_batch batch = {0};
	int status = kv_batch_start(&batch, kv_find_table(header, "images"), err);

	for (size_t i = 0; status == 0 && i < sky_plan_count(plan); i++) {
		kv_fields_to_row(IMAGE_FIELDS, sky_plan_image(plan, i), &batch);
		status = kv_write_batch(writer, i + 1, &batch, err);
	}
	if (status == 0)
		status = kv_batch_start(&batch, kv_find_table(header, "others"), err);
	for (size_t i = 0; status == 0 && i < BUFFER_COUNT(&plan->others, char *); i++) {
		const char *file = BUFFER_ITEMS(&plan->others, char *)[i];

		kv_add_text(&batch, file, strlen(file));
		status = kv_write_batch(writer, sky_plan_count(plan) + 1, &batch, err);
	}
	kv_batch_free(&batch);
	return status;
}

int
sky_plan_write(const struct sky_plan *plan, const char *path, bool text, struct error *err)
{
	struct kv_header header = {0};
	struct buffer layout = {0};
	struct kv_writer *writer = NULL;

	kv_fields_layout(IMAGE_FIELDS, &layout);
	if (kv_declare(&header, "images", buffer_string(&layout), err) != NULL &&
	    kv_declare(&header, "others", OTHERS_LAYOUT, err) != NULL &&
	    sky_job_to_facts(&plan->job, PLAN_KIND, &header, err) == 0 &&
	    (!sky_job_needs_stars(&plan->job) ||
	     kv_fields_to_facts(LAYOUT_FIELDS, &plan->layout, &header, err) == 0))
		writer = kv_create(path, text, &header, err);
	const int status = kv_finish(
		writer, writer == NULL ? -1 : write_rows(plan, &header, writer, err), err);
	kv_header_free(&header);
	buffer_free(&layout);
	return status;
}

static int
read_row(struct sky_plan *plan, uint64_t key, const struct kv_batch *batch, size_t row,
         struct error *err)
{
	if (strcmp(batch->table->name, "others") == 0) {
		size_t size;
		const char *file = kv_text(batch, 0, row, &size);

		return add_other(plan, file, size, err);
	}
	if (strcmp(batch->table->name, "images") != 0 || key != sky_plan_count(plan) + 1)
		return error_set(err, "its images are not numbered 1, 2, 3 and so on");
	struct sky_image *image = buffer_extend(&plan->images, sizeof *image);
	if (image == NULL)
		return error_memory(err);
	*image = (struct sky_image){0};
	return kv_fields_from_row(IMAGE_FIELDS, image, batch, row, err);
}

static int
read_header(struct sky_plan *plan, const struct kv_header *header, struct error *err)
{
	struct buffer layout = {0};

	kv_fields_layout(IMAGE_FIELDS, &layout);
	const bool failed = kv_need_kind(header, PLAN_KIND, "make one with coadd-plan", err) < 0 ||
	                    sky_job_from_facts(&plan->job, header, err) < 0 ||
	                    (sky_job_needs_stars(&plan->job) &&
	                     kv_fields_from_facts(LAYOUT_FIELDS, &plan->layout, header, err) < 0) ||
	                    kv_need_table(header, "images", buffer_string(&layout), err) == NULL ||
	                    kv_need_table(header, "others", OTHERS_LAYOUT, err) == NULL;
	buffer_free(&layout);
	return failed ? -1 : 0;
}

static int
read_stream(struct sky_plan *plan, struct kv_reader *reader, struct error *err)
{
	const struct kv_header *header = kv_header_of(reader);
	struct kv_batch batch = {0};
	struct kv_record record;
	int status = read_header(plan, header, err), more = 0;

	while (status == 0 && (more = kv_next(reader, &record, err)) > 0) {
		status = kv_decode(&batch, header, &record, err);
		for (size_t row = 0; status == 0 && row < batch.rows; row++)
			status = read_row(plan, record.key, &batch, row, err);
	}
	kv_batch_free(&batch);
	if (status == 0 && more == 0 && (int64_t)sky_plan_count(plan) != plan->job.images)
		status = error_set(err, "some of its images are missing");
	return status < 0 ? error_at(err, "%s", kv_reader_name(reader)) : more;
}

int
sky_plan_read(struct sky_plan *plan, const char *path, struct error *err)
{
	struct kv_reader *reader = kv_open((struct paths){&path, 1}, err);

	if (reader == NULL)
		return -1;
	const int status = read_stream(plan, reader, err);
	kv_close(reader);
	return status;
}
