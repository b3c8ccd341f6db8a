/* What NXxpcs asks for beside the products: classes, attributes, the instrument and its masks. */
#include <stdlib.h>

#include "xpcs/result/writer.h"

#define DETECTOR "/entry/instrument/detector/"
#define MASKS "/entry/instrument/masks/"

/* Each is set if its object exists. */
static const struct {
	const char *name, *attribute, *text;
} LABELS[] = {
	{"/", "default", "entry"},
	{"/entry", "NX_class", "NXentry"},
	{"/entry", "default", "data"},
	{"/entry/data", "NX_class", "NXdata"},
	{"/entry/data/g2", "storage_mode", "one_array"},
	{"/entry/data/g2_derr", "storage_mode", "one_array"},
	{"/entry/data/delay_difference", "storage_mode", "one_array"},
	{"/entry/data/delay_difference", "units", "frames"},
	{"/entry/data/frame_average", "units", "counts"},
	{"/entry/twotime", "NX_class", "NXdata"},
	{"/entry/twotime", "signal", "two_time_corr_func"},
	{"/entry/twotime/two_time_corr_func", "storage_mode", "one_array_q_first"},
	{"/entry/twotime/two_time_corr_func", "time_origin_location", "upper_left"},
	{"/entry/twotime/two_time_corr_func", "populated_elements", "upper_half"},
	{"/entry/twotime/g2_from_two_time_corr_func", "storage_mode", "one_array_q_last"},
	{"/entry/twotime/g2_from_two_time_corr_func_partials", "storage_mode", "one_array"},
	{"/entry/side_products", "NX_class", "NXcollection"},
	{"/entry/instrument", "NX_class", "NXinstrument"},
	{"/entry/instrument/incident_beam", "NX_class", "NXbeam"},
	{"/entry/instrument/detector", "NX_class", "NXdetector"},
	{"/entry/instrument/masks", "NX_class", "NXnote"},
	{MASKS "dynamic_roi_map", "units", "au"},
	{MASKS "static_roi_map", "units", "au"},
	{MASKS "dynamic_q_list", "units", "1/angstrom"},
	{MASKS "static_q_list", "units", "1/angstrom"},
	{MASKS "dynamic_phi_list", "units", "degrees"},
	{"/process", "NX_class", "NXprocess"},
	{"/xpcs", "NX_class", "NXcollection"},
};

static void
write_centres(struct sheet *sheet, const char *name, const struct xpcs_bin *bins, size_t count,
              bool phi)
{
	double *values = sheet_blanks(sheet, count);

	for (size_t i = 0; values != NULL && i < count; i++)
		values[i] = phi ? bins[i].phi : bins[i].q;
	sheet_reals(sheet, name, SHAPE(count), values);
	free(values);
}

static void
link_map(struct sheet *sheet, const char *stored, const char *name)
{
	if (sheet->status == 0 &&
	    H5Lcreate_hard(sheet->file, stored, sheet->file, name, H5P_DEFAULT, H5P_DEFAULT) < 0)
		sheet->status = hdf5_fail(sheet->file, name, "cannot be linked", sheet->err);
}

static void
describe_instrument(struct sheet *sheet)
{
	const struct xpcs_products *products = sheet->products;
	const struct xpcs_geometry geometry = sheet_geometry(sheet);

	sheet_number(sheet, DETECTOR "count_time", products->exposure_s, "s");
	sheet_number(sheet, DETECTOR "beam_center_x", geometry.center_x, "pixel");
	sheet_number(sheet, DETECTOR "beam_center_y", geometry.center_y, "pixel");
	sheet_number(sheet, DETECTOR "distance", geometry.distance_m, "m");
	sheet_number(sheet, DETECTOR "x_pixel_size", geometry.pixel_m, "m");
	sheet_number(sheet, DETECTOR "y_pixel_size", geometry.pixel_m, "m");
	write_centres(sheet, sheet->places->q_list, products->qbins, products->qbin_count, false);
	write_centres(sheet, sheet->places->phi_list, products->qbins, products->qbin_count, true);
	write_centres(sheet, sheet->places->static_q_list, products->sbins, products->sbin_count,
	              false);
	link_map(sheet, XPCS_RESULT_QMAP "/dynamic_roi_map", MASKS "dynamic_roi_map");
	link_map(sheet, XPCS_RESULT_QMAP "/static_roi_map", MASKS "static_roi_map");
}

void
sheet_describe_nexus(struct sheet *sheet, const char *path)
{
	const char *slash = path == NULL ? NULL : strrchr(path, '/');

	sheet_text(sheet, "/entry/definition", "NXxpcs");
	sheet_text(sheet, "/entry/entry_identifier",
	           slash != NULL  ? slash + 1
	           : path != NULL ? path
	                          : "-");
	sheet_int(sheet, "/entry/scan_number", 0);
	sheet_text(sheet, "/process/program", "Sluice");
	sheet_text(sheet, "/process/version", SLUICE_VERSION);
	sheet_int(sheet, "/process/layout_version", XPCS_RESULT_VERSION);
	sheet_int(sheet, sheet->places->stride, sheet->products->stride);
	sheet_int(sheet, sheet->places->average, sheet->products->average);
	describe_instrument(sheet);

	for (size_t i = 0; sheet->status == 0 && i < COUNT_OF(LABELS); i++)
		if (hdf5_has(sheet->file, LABELS[i].name))
			sheet_label(sheet, LABELS[i].name, LABELS[i].attribute, LABELS[i].text);
	sheet_label(sheet, "/entry/data", "signal",
	            sheet->products->lag_count > 0 ? "g2" : "frame_average");
	if (sheet->products->two_time_count > 0) {
		sheet_label_int(sheet, sheet->places->two_time, "baseline_reference", 1);
		sheet_label_int(sheet, sheet->places->two_time_g2, "baseline_reference", 1);
		sheet_label_int(sheet, sheet->places->two_time_g2, "first_point_for_fit", 0);
		sheet_label_int(sheet, sheet->places->aged_g2, "baseline_reference", 1);
	}
}
