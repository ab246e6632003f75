/* The `uevent` of a power supply, in which its driver lists all its properties. */
#pragma once

#include <isotop/sensors.h>

/* Fill in the values of a battery or of mains. Those that the text lacks are unsupported. */
void battery_parse(const char *uevent, struct isotop_sensor *row);
void mains_parse(const char *uevent, struct isotop_sensor *row);

/* What follows "POWER_SUPPLY_", the key and '=', up to the end of its line; or NULL. */
const char *power_supply_property(const char *uevent, const char *key);
