#include "xpcs/corr/sums.h"

#include <inttypes.h>

#include "kv/fields.h"
#include "xpcs/map/frame_list.h"

const char *const xpcs_two_time_norm_names[] = {"dyn", "static", "time", NULL};

static const char *const declarations[SUMS_TABLE_COUNT][2] = {
	{"totals", "masked:int,sum:f64,squares:f64"},
	{"lags", "lag:int,G2:f64,IP:f64,IF:f64,z:f64,zz:f64"},
	{"segments", "segment:int,sum:f64"},
	{"segment_lags", "segment:int,lag:int,G2:f64,IP:f64,IF:f64"},
	{"intensity", "frame:int,sum:f64"},
	{"means", "slot:int,mean:f32"},
	{"pixels", "pixel:int,lag:int,G2:f32,IP:f32,IF:f32"},
	{"c2", "t1:int,t2:int,sum:f32"},
	{"c2_frames", "frame:int,sum:f64"},
	{"strips", "lag:int,strip:int,deviation:f64"},
};

static const struct kv_field settings_facts[] = {
	KV_FIELD_INT(struct sums_settings, "xpcs.dpl", dpl, 0, TAU_DPL_MAX),
	KV_FIELD_INT(struct sums_settings, "xpcs.segments", segments, 0, TAU_SEGMENTS_MAX),
	KV_FIELD_WORD(struct sums_settings, "xpcs.norm", norm, xpcs_two_time_norm_names),
	KV_FIELD_END};

int
xpcs_sums_plan(struct tau_plan *plan, const struct sums_settings *settings,
               const struct xpcs_run *run, struct error *err)
{
	if (xpcs_tau_plan_make(plan, run->frames, (uint32_t)settings->dpl,
	                       (uint32_t)settings->segments, &run->gaps, err) < 0)
		return -1;
	if (settings->aged)
		xpcs_tau_plan_ages(plan);
	return 0;
}

static int
declare_two_time(struct kv_header *header, const struct sums_settings *settings, struct error *err)
{
	struct buffer list = {0};

	for (size_t i = 0; i < BUFFER_COUNT(&settings->bins, struct xpcs_span); i++) {
		const struct xpcs_span span = BUFFER_ITEMS(&settings->bins, struct xpcs_span)[i];

		buffer_printf(&list, "%s%" PRIu32 "-%" PRIu32, i > 0 ? "," : "", span.first,
		              span.end - 1);
	}
	const int status =
		kv_set(header, "xpcs.two_time", list.size > 0 ? buffer_string(&list) : "none", err);
	buffer_free(&list);
	return status;
}

int
xpcs_sums_declare(struct kv_header *header, const struct sums_settings *settings,
                  const struct kv_table *tables[SUMS_TABLE_COUNT], struct error *err)
{
	for (size_t i = 0; i < SUMS_TABLE_COUNT; i++)
		if ((tables[i] = kv_declare(header, declarations[i][0], declarations[i][1], err)) ==
		    NULL)
			return -1;
	kv_unset(header, "kind");
	kv_unset(header, "xpcs.version");
	if (kv_set_int(header, "xpcs.version", XPCS_SUMS_VERSION, err) < 0 ||
	    kv_set(header, "kind", XPCS_SUMS_KIND, err) < 0 ||
	    kv_set_int(header, "xpcs.aged", settings->aged, err) < 0 ||
	    kv_fields_to_facts(settings_facts, settings, header, err) < 0)
		return -1;
	return declare_two_time(header, settings, err);
}

int
xpcs_sums_recognise(const struct kv_header *header, struct sums_settings *settings,
                    const struct kv_table *tables[SUMS_TABLE_COUNT], struct error *err)
{
	const char *bins = kv_get(header, "xpcs.two_time"), *aged = kv_get(header, "xpcs.aged");
	int version;

	*settings = (struct sums_settings){.aged = aged != NULL && strcmp(aged, "1") == 0};
	if (kv_need_kind(header, XPCS_SUMS_KIND, "give the output of xpcs-corr", err) < 0 ||
	    (version = xpcs_need_version(header, XPCS_SUMS_VERSION, err)) < 0 ||
	    kv_fields_from_facts(settings_facts, settings, header, err) < 0)
		return -1;
	tables[SUMS_STRIPS] = NULL;
	for (size_t i = 0; i < (version == 1 ? SUMS_STRIPS : SUMS_TABLE_COUNT); i++)
		if ((tables[i] = kv_need_table(header, declarations[i][0], declarations[i][1],
		                               err)) == NULL)
			return -1;
	if (bins == NULL || (strcmp(bins, "none") != 0 && !xpcs_spans_parse(&settings->bins, bins)))
		return error_set(err, "the fact xpcs.two_time is missing or damaged");
	return 0;
}
