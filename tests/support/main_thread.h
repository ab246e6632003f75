/* A child that lives on after its main thread has ended. */
#pragma once

#include "support/child.h"

struct child *child_without_main_thread(void);

/* A child that has ended, and has not been reaped. */
struct child *child_zombie(void);
