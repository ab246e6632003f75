/* Text as a terminal lays it out. */
#pragma once

#include <stddef.h>

#include "sink.h"

/* The lines that a text takes on a screen, where long ones wrap. */
size_t terminal_height(const char *text, struct screen screen);

/* What draws the text over the screen's last, without scrolling. To be freed. */
char *terminal_redraw(const char *text, struct screen screen);
