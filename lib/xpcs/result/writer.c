#include "xpcs/result/writer.h"

#include "base/memory.h"

static void
store(struct xpcs_writer *writer, const char *name, hid_t stored, hid_t type,
      struct xpcs_writer_shape shape, const void *values)
{
	int rank = 0;

	if (writer->status < 0)
		return;
	while (rank < (int)COUNT_OF(shape.sizes) && shape.sizes[rank] > 0)
		rank++;
	const hid_t set = hdf5_create_set(writer->file, name, stored, rank, shape.sizes,
	                                  H5P_DEFAULT, writer->err);
	if (set < 0) {
		writer->status = -1;
		return;
	}
	if (H5Dwrite(set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0)
		writer->status = hdf5_fail(writer->file, name, "cannot be written", writer->err);
	if (H5Dclose(set) < 0 && writer->status == 0)
		writer->status = hdf5_fail(writer->file, name, "cannot be written", writer->err);
}

void
xpcs_writer_array(struct xpcs_writer *writer, const char *name, hid_t type,
                  struct xpcs_writer_shape shape, const void *values)
{
	store(writer, name, type, type, shape, values);
}

void
xpcs_writer_reals(struct xpcs_writer *writer, const char *name, struct xpcs_writer_shape shape,
                  const double *values)
{
	store(writer, name, writer->real, H5T_NATIVE_DOUBLE, shape, values);
}

void
xpcs_writer_number(struct xpcs_writer *writer, const char *name, double value, const char *units)
{
	xpcs_writer_array(writer, name, H5T_NATIVE_DOUBLE, SHAPE(0), &value);
	xpcs_writer_label(writer, name, "units", units);
}

void
xpcs_writer_int(struct xpcs_writer *writer, const char *name, int64_t value)
{
	xpcs_writer_array(writer, name, H5T_NATIVE_INT64, SHAPE(0), &value);
}

void
xpcs_writer_text(struct xpcs_writer *writer, const char *name, const char *text)
{
	if (writer->status == 0)
		writer->status = hdf5_write_text(writer->file, name, text, writer->err);
}

void
xpcs_writer_label(struct xpcs_writer *writer, const char *name, const char *attribute,
                  const char *text)
{
	if (writer->status == 0)
		writer->status = hdf5_label(writer->file, name, attribute, text, writer->err);
}

void
xpcs_writer_label_int(struct xpcs_writer *writer, const char *name, const char *attribute,
                      int64_t value)
{
	if (writer->status < 0)
		return;

	const hid_t space = H5Screate(H5S_SCALAR);
	const hid_t label = H5Acreate_by_name(writer->file, name, attribute, H5T_NATIVE_INT64,
	                                      space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
	if (label < 0 || H5Awrite(label, H5T_NATIVE_INT64, &value) < 0)
		writer->status =
			hdf5_fail(writer->file, name, "cannot take an attribute", writer->err);
	if (label >= 0)
		H5Aclose(label);
	H5Sclose(space);
}

double *
xpcs_writer_blanks(struct xpcs_writer *writer, size_t count)
{
	double *values =
		writer->status < 0 ? NULL : memory_zeros(count, sizeof *values, writer->err);

	if (values == NULL)
		writer->status = -1;
	for (size_t i = 0; values != NULL && i < count; i++)
		values[i] = NAN;
	return values;
}

static double
either(double first, double second)
{
	return isnan(first) ? second : first;
}

struct xpcs_geometry
xpcs_writer_geometry(const struct xpcs_writer *writer)
{
	const struct xpcs_geometry map = writer->products->qmap->geometry;
	const struct xpcs_geometry detector = writer->products->geometry;

	return (struct xpcs_geometry){
		either(map.center_x, detector.center_x), either(map.center_y, detector.center_y),
		either(map.distance_m, detector.distance_m), either(map.pixel_m, detector.pixel_m),
		either(map.energy_kev, detector.energy_kev)};
}
