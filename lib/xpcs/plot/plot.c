/* Telling XPCS files apart. */
#include "xpcs/plot/plot.h"

#include "xpcs/plot/pictures.h"

static bool
asks_for(const struct plot_request *request, const char *kind)
{
	return request->kind != NULL && strcmp(request->kind, kind) == 0;
}

static bool
holds_one_image(hid_t file)
{
	struct hdf5_shape shape;
	struct error absent;

	return hdf5_shape_of(file, "/entry/data/data", &shape, &absent) >= 0 && shape.rank == 2;
}

static enum plot_answer
plot_hdf5(const struct plot_request *request, struct error *err)
{
	const hid_t file = hdf5_open(request->files.names[0], err);

	if (file < 0)
		return PLOT_FAILED;
	const bool is_result = xpcs_result_layout(file) != NULL;
	const bool is_qmap = hdf5_has(file, "/qmap") || hdf5_has(file, "/data/dynamicMap");
	const bool is_mean = holds_one_image(file) || asks_for(request, "mean");
	H5Fclose(file);

	if (is_result)
		return xpcs_draw_result(request, err);
	if (is_qmap)
		return xpcs_draw_qmap_file(request, err);
	return is_mean ? xpcs_draw_mean_file(request, err) : PLOT_NOT_MINE;
}

enum plot_answer
xpcs_plot(const struct plot_request *request, struct error *err)
{
	if (plot_starts_with(request, "\x89HDF"))
		return plot_hdf5(request, err);
	if (plot_starts_with(request, "SIMPLE  =")) {
		const bool marked = strstr(request->head, "CONTENT = 'XPCS") != NULL;

		return marked || asks_for(request, "mean") ? xpcs_draw_mean_file(request, err)
		                                           : PLOT_NOT_MINE;
	}
	return xpcs_draw_table(request, err);
}
