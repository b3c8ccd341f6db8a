#include "kde/sums/facts.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "kv/fields.h"

enum { VERSION_MAX = 2, SPLIT_SHIFT = 2, VERTICES_MAX = 1 << 26 };

#define BAND_FACTS "kde.band."

/* The spec, with members of the types that facts have. */
struct facts {
	int64_t version, columns, rows, epsg, per;
	double west, south, cell, unit, radius, tolerance;
	char *kernel, *crs;
	int64_t sphere, edge, varied, grouped, ratio, pilot;
	int64_t area_size, area, places_size, places;
};

static const struct kv_field FIRST_FACTS[] = {
	KV_FIELD_INT(struct facts, "kde.version", version, 1, VERSION_MAX),
	KV_FIELD_INT(struct facts, "kde.columns", columns, 1, RASTER_SIDE_MAX),
	KV_FIELD_INT(struct facts, "kde.rows", rows, 1, RASTER_SIDE_MAX),
	KV_FIELD_REAL(struct facts, "kde.west", west),
	KV_FIELD_REAL(struct facts, "kde.south", south),
	KV_FIELD_REAL(struct facts, "kde.cell", cell),
	KV_FIELD_INT(struct facts, "kde.epsg", epsg, 0, KDE_EPSG_MAX),
	KV_FIELD_REAL(struct facts, "kde.unit", unit),
	KV_FIELD_TEXT(struct facts, "kde.kernel", kernel),
	KV_FIELD_REAL(struct facts, "kde.radius", radius),
	KV_FIELD_WORD(struct facts, "kde.per", per, kde_per_names),
	KV_FIELD_REAL(struct facts, "kde.tolerance", tolerance),
	KV_FIELD_END};

static const struct kv_field SECOND_FACTS[] = {
	KV_FIELD_TEXT(struct facts, "kde.crs", crs),
	KV_FIELD_INT(struct facts, "kde.sphere", sphere, 0, 1),
	KV_FIELD_WORD(struct facts, "kde.edge", edge, kde_edge_names),
	KV_FIELD_INT(struct facts, "kde.varied", varied, 0, 1),
	KV_FIELD_INT(struct facts, "kde.grouped", grouped, 0, 1),
	KV_FIELD_INT(struct facts, "kde.ratio", ratio, 0, 1),
	KV_FIELD_INT(struct facts, "kde.pilot", pilot, 0, INT64_MAX),
	KV_FIELD_INT(struct facts, "kde.area_size", area_size, 0, VERTICES_MAX),
	KV_FIELD_INT(struct facts, "kde.area", area, 0, INT64_MAX),
	KV_FIELD_INT(struct facts, "kde.places_size", places_size, 0, VERTICES_MAX),
	KV_FIELD_INT(struct facts, "kde.places", places, 0, INT64_MAX),
	KV_FIELD_END};

int
kde_layout_version(const struct kde_density *density)
{
	const struct kde_spec *spec = &density->spec;
	const bool coded =
		!kde_crs_known(&spec->crs) ||
		(spec->crs.epsg != 0 && spec->crs.sphere == (spec->crs.epsg == KDE_WGS84));

	return coded && !spec->varied && !spec->grouped && !spec->ratio && !spec->listed &&
	                       density->outline.size == 0
	               ? 1
	               : 2;
}

/* Of a list of struct kde_xy.  All NaNs count alike, and so do both zeros. */
static int64_t
checksum(const struct buffer *list)
{
	const double *numbers = BUFFER_ITEMS(list, double);
	uint64_t hash = 0;

	for (size_t i = 0; i < BUFFER_COUNT(list, double); i++)
		hash = hash_double(hash, isnan(numbers[i]) ? INFINITY : numbers[i] + 0.0);
	return (int64_t)(hash >> 16);
}

static int
write_names(struct kde_density *density, struct error *err)
{
	for (size_t i = 0; i < kde_bands_count(&density->bands); i++) {
		const char *name = kde_bands_names(&density->bands)[i];
		char fact[64];

		snprintf(fact, sizeof fact, BAND_FACTS "%" PRIu64,
		         kde_index_key(&density->bands.identifiers, i));
		if (name != NULL && kv_set(&density->header, fact, name, err) < 0)
			return -1;
	}
	return 0;
}

int
kde_facts_write(struct kde_density *density, struct error *err)
{
	struct kde_spec *spec = &density->spec;
	struct kv_header *header = &density->header;
	const struct facts facts = {
		.version = kde_layout_version(density),
		.columns = (int64_t)spec->grid.columns,
		.rows = (int64_t)spec->grid.rows,
		.epsg = spec->crs.epsg,
		.per = spec->per,
		.west = spec->grid.west,
		.south = spec->grid.south,
		.cell = spec->grid.cell,
		.unit = spec->crs.metres,
		.radius = spec->radius,
		.tolerance = spec->tolerance,
		.kernel = (char *)spec->kernel->name,
		.crs = spec->crs.text,
		.sphere = spec->crs.sphere,
		.edge = spec->edge,
		.varied = spec->varied,
		.grouped = spec->grouped,
		.ratio = spec->ratio,
		.pilot = density->pilot,
		.area_size = (int64_t)BUFFER_COUNT(&density->outline, struct kde_xy),
		.area = checksum(&density->outline),
		.places_size = (int64_t)BUFFER_COUNT(&density->places, struct kde_xy),
		.places = checksum(&density->places)};

	if (facts.area_size > VERTICES_MAX || facts.places_size > VERTICES_MAX)
		return error_set(err, "a stream holds at most %d vertices or places", VERTICES_MAX);
	if (kv_set(header, "kind", KDE_KIND, err) < 0 ||
	    kv_set_int(header, KV_SPLIT_SHIFT_FACT, SPLIT_SHIFT, err) < 0 ||
	    kde_counts_to_facts(&density->counts, header, err) < 0 ||
	    kv_fields_to_facts(FIRST_FACTS, &facts, header, err) < 0 ||
	    (facts.version > 1 && kv_fields_to_facts(SECOND_FACTS, &facts, header, err) < 0))
		return -1;
	return write_names(density, err);
}

static int
read_facts(struct facts *facts, const struct kv_header *header, struct error *err)
{
	if (kv_need_kind(header, KDE_KIND, "it must come from kde-map", err) < 0 ||
	    kv_fields_from_facts(FIRST_FACTS, facts, header, err) < 0)
		return -1;
	return facts->version > 1 ? kv_fields_from_facts(SECOND_FACTS, facts, header, err) : 0;
}

static void
free_facts(struct facts *facts)
{
	kv_fields_free(FIRST_FACTS, facts);
	kv_fields_free(SECOND_FACTS, facts);
}

static int
take_facts(struct kde_density *density, const struct facts *facts, struct error *err)
{
	struct kde_spec *spec = &density->spec;

	*spec = (struct kde_spec){.grid = {(size_t)facts->columns, (size_t)facts->rows, facts->west,
	                                   facts->south, facts->cell},
	                          .crs = {"", (int)facts->epsg,
	                                  facts->sphere || facts->epsg == KDE_WGS84, facts->unit},
	                          .kernel = kde_kernel_find(facts->kernel, err),
	                          .radius = facts->radius,
	                          .per = (enum kde_per)facts->per,
	                          .tolerance = facts->tolerance,
	                          .edge = (enum kde_edge)facts->edge,
	                          .varied = facts->varied,
	                          .grouped = facts->grouped,
	                          .ratio = facts->ratio,
	                          .listed = facts->places_size > 0};
	if (facts->crs != NULL)
		snprintf(spec->crs.text, sizeof spec->crs.text, "%s", facts->crs);
	else if (facts->epsg != 0)
		snprintf(spec->crs.text, sizeof spec->crs.text, "EPSG:%d", spec->crs.epsg);
	density->pilot = facts->pilot;
	if (spec->kernel == NULL || kde_spec_check(spec, err) < 0)
		return -1;
	if ((spec->edge == KDE_EDGE_UNIFORM && spec->varied) ||
	    (spec->listed && (spec->grid.columns != RASTER_TILE ||
	                      spec->grid.rows != raster_tiles((size_t)facts->places_size))))
		return error_set(err, "its facts contradict each other");
	if (buffer_zeros(&density->outline, (size_t)facts->area_size, sizeof(struct kde_xy)) ==
	            NULL ||
	    buffer_zeros(&density->places, (size_t)facts->places_size, sizeof(struct kde_xy)) ==
	            NULL)
		return error_memory(err);
	return kde_density_start_bands(density, err);
}

int
kde_facts_read_first(struct kde_density *density, const struct kv_header *header, struct error *err)
{
	struct facts facts = {0};
	const int status =
		read_facts(&facts, header, err) < 0 ? -1 : take_facts(density, &facts, err);

	free_facts(&facts);
	if (status < 0)
		err->kind = ERROR_DATA;
	return status < 0 ? -1 : (int)facts.version;
}

static int
read_names(struct kde_density *density, const struct kv_header *header, struct error *err)
{
	const struct kde_spec *spec = &density->spec;
	size_t count;
	const struct kv_fact *names = kv_facts_under(header, BAND_FACTS, &count);

	for (size_t i = 0; spec->grouped && i < count; i++)
		if (kde_bands_find_group(&density->bands, names[i].text, err) < 0)
			return -1;
	for (size_t i = spec->ratio + !spec->grouped; i < kde_bands_count(&density->bands); i++)
		if (kde_bands_names(&density->bands)[i] == NULL)
			return error_set(err, "band %" PRIu64 " has no name; keep all the # lines",
			                 kde_index_key(&density->bands.identifiers, i));
	return 0;
}

int
kde_facts_read_last(struct kde_density *density, const struct kv_header *header, struct error *err)
{
	density->counts = kde_counts_from_facts(header);
	return kde_counts_check(&density->counts, err) < 0 ? -1 : read_names(density, header, err);
}

int
kde_facts_check_lists(const struct kde_density *density, const struct kv_header *header,
                      struct error *err)
{
	struct facts facts = {0};
	const int status = read_facts(&facts, header, err);

	free_facts(&facts);
	if (status == 0 && (facts.area != checksum(&density->outline) ||
	                    facts.places != checksum(&density->places)))
		return error_set(err, "the study area or the list of places is incomplete; they "
		                      "travel under key 1");
	return status;
}
