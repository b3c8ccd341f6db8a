#include "xpcs/experiment.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/number.h"
#include "base/report.h"
#include "base/watch.h"
#include "xpcs/qmap/geometry_file.h"

/* Longer lists are data, such as time stamps.  Deeper groups describe a detector's chips. */
enum { VALUES_MAX = 1000, DEPTH_MAX = 3, FACTS_MAX = 2000, TEXT_MAX = 1 << 14, PATH_BYTES = 512 };

static const char PREFIX[] = "xpcs.experiment.";

/* A fact has these fields, with tabs between them.  A group's label is its class. */
enum { KIND, PATH, LABEL, VALUE, FIELDS };

/* Whether a run has a metadata file.  If so, `path` is set to it. */
static bool
find_metadata(const char *run, struct buffer *path)
{
	const char *slash = strrchr(run, '/'), *name = slash != NULL ? slash + 1 : run;

	for (const char *end = name + strlen(name); end > name; end--) {
		/* Only an ending is cut: "a_2.bin" must not take the file of "a.bin". */
		if (*end != '\0' && strcmp(end, "_master.h5") != 0 &&
		    strcmp(end, ".bin.000") != 0 && end != strrchr(name, '.'))
			continue;
		path->size = 0;
		buffer_printf(path, "%.*s_metadata.hdf", (int)(end - run), run);
		if (!path->failed && access(buffer_string(path), F_OK) == 0)
			return true;
	}
	return false;
}

/* Append a data set's value, and return its kind; NULL for one that is not kept. */
static const char *
format_value(hid_t file, const char *path, hid_t set, struct buffer *text)
{
	const hid_t type = H5Dget_type(set);
	const H5T_class_t class = H5Tget_class(type);
	const bool whole = class == H5T_INTEGER || class == H5T_ENUM;
	const bool single = H5Tget_size(type) == sizeof(float);
	struct hdf5_shape shape;
	struct error ignored;

	H5Tclose(type);
	/* A transformation would mean nothing without its attributes. */
	if (!hdf5_measure(set, &shape) || shape.count == 0 || (shape.rank > 1 && shape.count > 1) ||
	    H5Aexists(set, "vector") > 0 || io_has_ending(path, "/depends_on"))
		return NULL;
	if (class == H5T_STRING)
		return shape.count == 1 && hdf5_text(file, path, NULL, 0, text) ? "text" : NULL;
	void *values = hdf5_read(file, path, whole ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE,
	                         VALUES_MAX, NULL, &ignored);
	if (values == NULL)
		return NULL;
	for (size_t i = 0; i < shape.count; i++) {
		char number[NUMBER_TEXT_MAX];

		if (whole)
			number_format_int(number, ((int64_t *)values)[i]);
		else if (single)
			number_format_float(number, (float)((double *)values)[i]);
		else
			number_format_double(number, ((double *)values)[i]);
		buffer_printf(text, "%s%s", i > 0 ? " " : "", number);
	}
	free(values);
	return whole ? "int" : "real";
}

static int
add_fact(hid_t file, const char *path, hid_t object, struct kv_header *facts, struct error *err)
{
	const bool group = H5Iget_type(object) == H5I_GROUP;
	struct buffer label = {0}, value = {0}, fact = {0};
	const char *kind = group ? "group" : format_value(file, path, object, &value);
	char name[64];
	int status = 0;

	snprintf(name, sizeof name, "%s%016" PRIx64, PREFIX, hash_text(0, path));
	hdf5_text(file, path, group ? "NX_class" : "units", 0, &label);
	if (kind != NULL && kv_get(facts, name) == NULL && value.size <= TEXT_MAX &&
	    strchr(path, '\t') == NULL && strchr(buffer_string(&label), '\t') == NULL) {
		buffer_printf(&fact, "%s\t%s\t%s\t%s", kind, path, buffer_string(&label),
		              buffer_string(&value));
		status = buffer_check(&fact, err) < 0
		                 ? -1
		                 : kv_set(facts, name, buffer_string(&fact), err);
	}
	buffer_free(&label);
	buffer_free(&value);
	buffer_free(&fact);
	return status;
}

/* Links to other files lead to frames, and are not followed. */
static int
read_tree(hid_t file, const char *path, int depth, struct kv_header *facts,
          struct error *err) /* NOLINT(misc-no-recursion) */
{
	H5L_info_t link;
	H5G_info_t group = {0};
	size_t count;

	kv_facts_under(facts, PREFIX, &count);
	if (count >= FACTS_MAX || H5Lget_info(file, path, &link, H5P_DEFAULT) < 0 ||
	    link.type == H5L_TYPE_EXTERNAL)
		return 0;
	const hid_t object = H5Oopen(file, path, H5P_DEFAULT);
	if (object < 0)
		return 0;
	int status = add_fact(file, path, object, facts, err);
	if (depth < DEPTH_MAX && H5Iget_type(object) == H5I_GROUP)
		H5Gget_info(object, &group);
	for (hsize_t i = 0; status == 0 && i < group.nlinks && i < FACTS_MAX; i++) {
		char name[PATH_BYTES] = "", inner[PATH_BYTES];

		if (H5Lget_name_by_idx(object, ".", H5_INDEX_NAME, H5_ITER_INC, i, name,
		                       sizeof name, H5P_DEFAULT) > 0 &&
		    snprintf(inner, sizeof inner, "%s/%s", path, name) < PATH_BYTES)
			status = read_tree(file, inner, depth + 1, facts, err);
	}
	H5Oclose(object);
	return status;
}

int
xpcs_experiment_read_sample(hid_t file, struct kv_header *facts, struct error *err)
{
	return read_tree(file, "/entry/sample", 0, facts, err);
}

struct xpcs_entry
xpcs_experiment_entry(const char *fact)
{
	const char *path = strchr(fact, '\t') + 1, *label = strchr(path, '\t') + 1,
		   *value = strchr(label, '\t') + 1;
	const bool is_text = strncmp(fact, "text\t", strlen("text\t")) == 0;
	double sum = 0, count = 0, number;

	for (size_t size; !is_text && *value != '\0'; value += size + (value[size] == ' ')) {
		size = strcspn(value, " ");
		if (number_parse_double(value, size, &number) && isfinite(number))
			sum += number, count++;
	}
	return (struct xpcs_entry){path, (int)(label - path - 1), is_text ? value : NULL,
	                           sum / count};
}

int
xpcs_experiment_read(hid_t file, struct kv_header *facts, struct error *err)
{
	return xpcs_experiment_read_sample(file, facts, err) < 0
	               ? -1
	               : read_tree(file, "/entry/instrument", 0, facts, err);
}

static int
read_times(hid_t file, struct kv_header *facts, struct error *err)
{
	const double period_s = xpcs_seconds_read(file, XPCS_APS_PERIOD, "s"),
		     exposure_s = xpcs_seconds_read(file, XPCS_APS_EXPOSURE, "s");
	struct buffer start = {0};

	if ((!isnan(period_s) && kv_set_double(facts, XPCS_STATED_PERIOD, period_s, err) < 0) ||
	    (!isnan(exposure_s) && kv_set_double(facts, XPCS_STATED_EXPOSURE, exposure_s, err) < 0))
		return -1;
	const int status = hdf5_text(file, "/entry/start_time", NULL, 0, &start)
	                           ? kv_set(facts, XPCS_STATED_START, buffer_string(&start), err)
	                           : 0;
	buffer_free(&start);
	return status;
}

static int
read_metadata(const char *path, struct kv_header *facts, struct error *err)
{
	const hid_t file = watch_input(path, err) < 0 ? -1 : hdf5_open(path, err);

	if (file < 0)
		return -1;
	const int status =
		read_times(file, facts, err) < 0 ? -1 : xpcs_experiment_read(file, facts, err);
	H5Fclose(file);
	return status;
}

int
xpcs_experiment_of_run(const char *run, struct kv_header *facts, struct error *err)
{
	struct buffer path = {0};
	int status = 0;

	if (find_metadata(run, &path) && read_metadata(buffer_string(&path), facts, err) < 0)
		report_warning("%s; the run goes on without it", err->text);
	buffer_free(&path);
	/* It is for the reader of the frames to say what is wrong with their file. */
	const hid_t file = hdf5_is_file(run) ? hdf5_open(run, &(struct error){0}) : -1;
	if (file >= 0) {
		status = xpcs_experiment_read(file, facts, err);
		H5Fclose(file);
	}
	return status;
}

int
xpcs_experiment_replace(const char *path, struct kv_header *facts, struct error *err)
{
	kv_unset_under(facts, PREFIX);
	kv_unset_under(facts, "xpcs.stated.");
	return read_metadata(path, facts, err);
}

static int
write_numbers(hid_t file, const char *path, bool whole, const char *text, struct error *err)
{
	union {
		int64_t whole;
		double real;
	} values[VALUES_MAX];
	hsize_t count = 0;

	for (size_t size; count == 0 || *text != '\0';
	     text += size + (text[size] == ' '), count++) {
		size = strcspn(text, " ");
		if (count == VALUES_MAX ||
		    !(whole ? number_parse_int(text, size, &values[count].whole)
		            : number_parse_double(text, size, &values[count].real)))
			return error_set(err, "the stream's value of %s is damaged", path);
	}
	return hdf5_write(file, path, whole ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE, count > 1,
	                  &count, values, err);
}

static int
write_set(hid_t file, char *const fields[FIELDS], struct error *err)
{
	const char *path = fields[PATH];
	struct hdf5_shape shape;

	if (hdf5_has(file, path)) {
		if (hdf5_shape_of(file, path, &shape, &(struct error){0}) < 0 || shape.rank > 0 ||
		    !isnan(hdf5_number(file, path)))
			return 0;
		H5Ldelete(file, path, H5P_DEFAULT);
	}
	if ((strcmp(fields[KIND], "text") == 0
	             ? hdf5_write_text(file, path, fields[VALUE], err)
	             : write_numbers(file, path, strcmp(fields[KIND], "int") == 0, fields[VALUE],
	                             err)) < 0)
		return -1;
	return *fields[LABEL] == '\0' ? 0 : hdf5_label(file, path, "units", fields[LABEL], err);
}

/* A group exists only if it has a data set, so the groups come after all those. */
static int
write_fact(const struct kv_fact *fact, bool groups, hid_t file, struct error *err)
{
	char *fields[FIELDS] = {strdup(fact->text)};
	int status = 0;

	if (fields[KIND] == NULL)
		return error_memory(err);
	for (size_t i = 1; i < FIELDS && fields[i - 1] != NULL; i++)
		if ((fields[i] = strchr(fields[i - 1], '\t')) != NULL)
			*fields[i]++ = '\0';
	if (fields[VALUE] == NULL || strncmp(fields[PATH], "/entry/", strlen("/entry/")) != 0)
		status = error_set(err, "the fact %s is damaged", fact->name);
	else if (strcmp(fields[KIND], "group") != 0)
		status = groups ? 0 : write_set(file, fields, err);
	else if (groups && *fields[LABEL] != '\0' && hdf5_has(file, fields[PATH]) &&
	         H5Aexists_by_name(file, fields[PATH], "NX_class", H5P_DEFAULT) == 0)
		status = hdf5_label(file, fields[PATH], "NX_class", fields[LABEL], err);
	free(fields[KIND]);
	return status;
}

int
xpcs_experiment_write(const struct kv_header *facts, hid_t file, struct error *err)
{
	size_t count;
	const struct kv_fact *first = kv_facts_under(facts, PREFIX, &count);

	for (int groups = 0; groups <= 1; groups++)
		for (size_t i = 0; i < count; i++)
			if (write_fact(&first[i], groups, file, err) < 0)
				return -1;
	return 0;
}
