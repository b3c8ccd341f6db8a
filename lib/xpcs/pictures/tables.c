#include "xpcs/pictures/pictures.h"

enum plot_answer
xpcs_draw_table(const struct plot_request *request, struct error *err)
{
	return plot_has_columns(request, "qbin g2") ? xpcs_draw_g2(request, err) : PLOT_NOT_MINE;
}
