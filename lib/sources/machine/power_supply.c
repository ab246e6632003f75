#include "sources/machine/power_supply.h"

#include <math.h>

#include "util/text.h"

#define SECONDS_PER_HOUR 3600
#define MICRO 1e-6

const char *power_supply_property(const char *uevent, const char *key)
{
	for (const char *line = uevent; line; line = text_next_line(line)) {
		const char *cursor = line;

		if (text_skip(&cursor, "POWER_SUPPLY_") && text_skip(&cursor, key) &&
		    *cursor == '=')
			return cursor + 1;
	}
	return NULL;
}

/* NaN if there is none, so that whatever is worked out from it is NaN too. */
static double number(const char *uevent, const char *key)
{
	const char *cursor = power_supply_property(uevent, key);
	int64_t value;

	return cursor && text_signed(&cursor, &value) ? (double)value : NAN;
}

static double first_of(double preferred, double other)
{
	return isfinite(preferred) ? preferred : other;
}

static uint8_t give(double value, double *out)
{
	*out = value;
	if (!isfinite(value))
		return ISOTOP_STATE_UNSUPPORTED;
	return value < 0 ? ISOTOP_STATE_UNREADABLE : ISOTOP_STATE_KNOWN;
}

static void parse_status(const char *uevent, struct isotop_sensor *row)
{
	static const char *const words[][2] = { { "Charging", "charging" },
						{ "Discharging", "discharging" },
						{ "Not charging", "not charging" },
						{ "Full", "full" } };
	const char *cursor = power_supply_property(uevent, "STATUS");

	row->status = "";
	for (size_t i = 0; cursor && i < COUNT_OF(words); i++) {
		if (text_skip(&cursor, words[i][0]))
			row->status = words[i][1];
	}
	row->status_state = *row->status ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_UNSUPPORTED;
}

/* A driver counts either energy, in µWh and µW, or charge, in µAh and µA. */
void battery_parse(const char *uevent, struct isotop_sensor *row)
{
	double volts = number(uevent, "VOLTAGE_NOW") * MICRO;
	double nominal_volts = first_of(number(uevent, "VOLTAGE_MIN_DESIGN") * MICRO, volts);
	double charge = number(uevent, "CHARGE_NOW");
	double full_charge = number(uevent, "CHARGE_FULL");
	/* Drivers differ in which direction is negative. */
	double current = fabs(number(uevent, "CURRENT_NOW"));
	double energy = first_of(number(uevent, "ENERGY_NOW"), charge * nominal_volts);
	double full_energy = first_of(number(uevent, "ENERGY_FULL"), full_charge * nominal_volts);
	double power = first_of(fabs(number(uevent, "POWER_NOW")), current * volts);
	double percent = first_of(number(uevent, "CAPACITY"),
				  100 * first_of(charge / full_charge, energy / full_energy));
	double hours = first_of(charge / current, energy / power);

	parse_status(uevent, row);
	row->charge_state = give(percent > 100 ? 100 : percent, &row->charge_percent);
	row->energy_state = give(energy * MICRO * SECONDS_PER_HOUR, &row->energy_joules);
	row->energy_full_state =
		give(full_energy * MICRO * SECONDS_PER_HOUR, &row->energy_full_joules);
	row->power_state = give(power * MICRO, &row->power_watts);
	row->remaining_state = ISOTOP_STATE_NONE;
	if (strcmp(row->status, "discharging") == 0)
		row->remaining_state = give(
			first_of(number(uevent, "TIME_TO_EMPTY_NOW"), hours * SECONDS_PER_HOUR),
			&row->remaining_seconds);
	row->temperature_celsius = number(uevent, "TEMP") / 10;
	row->temperature_state =
		isnan(row->temperature_celsius) ? ISOTOP_STATE_UNSUPPORTED : ISOTOP_STATE_KNOWN;
}

void mains_parse(const char *uevent, struct isotop_sensor *row)
{
	double online;

	row->online_state = give(number(uevent, "ONLINE"), &online);
	row->online = online > 0;
}
