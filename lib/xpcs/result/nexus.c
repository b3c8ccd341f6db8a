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
write_centres(struct xpcs_writer *writer, const char *name, const struct xpcs_bin *bins,
              size_t count, bool phi)
{
	double *values = xpcs_writer_blanks(writer, count);

	for (size_t i = 0; values != NULL && i < count; i++)
		values[i] = phi ? bins[i].phi : bins[i].q;
	xpcs_writer_reals(writer, name, SHAPE(count), values);
	free(values);
}

static void
link_map(struct xpcs_writer *writer, const char *stored, const char *name)
{
	if (writer->status == 0 &&
	    H5Lcreate_hard(writer->file, stored, writer->file, name, H5P_DEFAULT, H5P_DEFAULT) < 0)
		writer->status = hdf5_fail(writer->file, name, "cannot be linked", writer->err);
}

static void
describe_instrument(struct xpcs_writer *writer)
{
	const struct xpcs_products *products = writer->products;
	const struct xpcs_geometry geometry = xpcs_writer_geometry(writer);

	xpcs_writer_number(writer, DETECTOR "beam_center_x", geometry.center_x, "pixel");
	xpcs_writer_number(writer, DETECTOR "beam_center_y", geometry.center_y, "pixel");
	xpcs_writer_number(writer, DETECTOR "distance", geometry.distance_m, "m");
	xpcs_writer_number(writer, DETECTOR "x_pixel_size", geometry.pixel_m, "m");
	xpcs_writer_number(writer, DETECTOR "y_pixel_size", geometry.pixel_m, "m");
	write_centres(writer, writer->places->q_list, products->qbins, products->qbin_count, false);
	write_centres(writer, writer->places->phi_list, products->qbins, products->qbin_count,
	              true);
	write_centres(writer, writer->places->static_q_list, products->sbins, products->sbin_count,
	              false);
	link_map(writer, XPCS_RESULT_QMAP "/dynamic_roi_map", MASKS "dynamic_roi_map");
	link_map(writer, XPCS_RESULT_QMAP "/static_roi_map", MASKS "static_roi_map");
}

void
xpcs_writer_describe_nexus(struct xpcs_writer *writer, const char *path)
{
	const char *slash = path == NULL ? NULL : strrchr(path, '/');

	xpcs_writer_text(writer, "/entry/definition", "NXxpcs");
	xpcs_writer_text(writer, "/entry/entry_identifier",
	                 slash != NULL  ? slash + 1
	                 : path != NULL ? path
	                                : "-");
	xpcs_writer_int(writer, "/entry/scan_number", 0);
	xpcs_writer_text(writer, "/process/program", "Sluice");
	xpcs_writer_text(writer, "/process/version", SLUICE_VERSION);
	xpcs_writer_int(writer, "/process/layout_version", XPCS_RESULT_VERSION);
	xpcs_writer_int(writer, writer->places->stride, writer->products->stride);
	xpcs_writer_int(writer, writer->places->average, writer->products->average);
	describe_instrument(writer);

	for (size_t i = 0; writer->status == 0 && i < COUNT_OF(LABELS); i++)
		if (hdf5_has(writer->file, LABELS[i].name))
			xpcs_writer_label(writer, LABELS[i].name, LABELS[i].attribute,
			                  LABELS[i].text);
	xpcs_writer_label(writer, "/entry/data", "signal",
	                  writer->products->lag_count > 0 ? "g2" : "frame_average");
	if (writer->products->two_time_count > 0) {
		xpcs_writer_label_int(writer, writer->places->two_time, "baseline_reference", 1);
		xpcs_writer_label_int(writer, writer->places->two_time_g2, "baseline_reference", 1);
		xpcs_writer_label_int(writer, writer->places->two_time_g2, "first_point_for_fit",
		                      0);
		xpcs_writer_label_int(writer, writer->places->aged_g2, "baseline_reference", 1);
	}
}
