#include "xpcs/result/writer.h"

#include "base/memory.h"

static void
store(struct sheet *sheet, const char *name, hid_t stored, hid_t type, struct sheet_shape shape,
      const void *values)
{
	int rank = 0;

	if (sheet->status < 0)
		return;
	while (rank < (int)COUNT_OF(shape.sizes) && shape.sizes[rank] > 0)
		rank++;
	const hid_t set = hdf5_create_set(sheet->file, name, stored, rank, shape.sizes, H5P_DEFAULT,
	                                  sheet->err);
	if (set < 0) {
		sheet->status = -1;
		return;
	}
	if (H5Dwrite(set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0)
		sheet->status = hdf5_fail(sheet->file, name, "cannot be written", sheet->err);
	if (H5Dclose(set) < 0 && sheet->status == 0)
		sheet->status = hdf5_fail(sheet->file, name, "cannot be written", sheet->err);
}

void
sheet_array(struct sheet *sheet, const char *name, hid_t type, struct sheet_shape shape,
            const void *values)
{
	store(sheet, name, type, type, shape, values);
}

void
sheet_reals(struct sheet *sheet, const char *name, struct sheet_shape shape, const double *values)
{
	store(sheet, name, sheet->real, H5T_NATIVE_DOUBLE, shape, values);
}

void
sheet_number(struct sheet *sheet, const char *name, double value, const char *units)
{
	sheet_array(sheet, name, H5T_NATIVE_DOUBLE, SHAPE(0), &value);
	sheet_label(sheet, name, "units", units);
}

void
sheet_int(struct sheet *sheet, const char *name, int64_t value)
{
	sheet_array(sheet, name, H5T_NATIVE_INT64, SHAPE(0), &value);
}

void
sheet_text(struct sheet *sheet, const char *name, const char *text)
{
	if (sheet->status == 0)
		sheet->status = hdf5_write_text(sheet->file, name, text, sheet->err);
}

void
sheet_label(struct sheet *sheet, const char *name, const char *attribute, const char *text)
{
	if (sheet->status == 0)
		sheet->status = hdf5_label(sheet->file, name, attribute, text, sheet->err);
}

void
sheet_label_int(struct sheet *sheet, const char *name, const char *attribute, int64_t value)
{
	if (sheet->status < 0)
		return;

	const hid_t space = H5Screate(H5S_SCALAR);
	const hid_t label = H5Acreate_by_name(sheet->file, name, attribute, H5T_NATIVE_INT64, space,
	                                      H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
	if (label < 0 || H5Awrite(label, H5T_NATIVE_INT64, &value) < 0)
		sheet->status =
			hdf5_fail(sheet->file, name, "cannot take an attribute", sheet->err);
	if (label >= 0)
		H5Aclose(label);
	H5Sclose(space);
}

double *
sheet_blanks(struct sheet *sheet, size_t count)
{
	double *values = sheet->status < 0 ? NULL : memory_zeros(count, sizeof *values, sheet->err);

	if (values == NULL)
		sheet->status = -1;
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
sheet_geometry(const struct sheet *sheet)
{
	const struct xpcs_geometry map = sheet->products->qmap->geometry;
	const struct xpcs_geometry detector = sheet->products->geometry;

	return (struct xpcs_geometry){
		either(map.center_x, detector.center_x), either(map.center_y, detector.center_y),
		either(map.distance_m, detector.distance_m), either(map.pixel_m, detector.pixel_m),
		either(map.energy_kev, detector.energy_kev)};
}
