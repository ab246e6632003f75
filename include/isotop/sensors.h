/* The source `sensors`: temperatures, fans, batteries and mains. */
#ifndef ISOTOP_SENSORS_H
#define ISOTOP_SENSORS_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** On demand. */
#define ISOTOP_SOURCE_SENSORS (UINT64_C(1) << 22)

/** A row of `sensors`. Each value has a state of its own, which is none for another kind's. */
struct isotop_sensor {
	struct isotop_reading reading;
	const char *kind;   /**< "temperature", "fan", "battery" or "mains". */
	const char *chip;   /**< "coretemp", a thermal zone's type, or "power_supply". */
	const char *device; /**< What tells equal chips apart: "coretemp.1", "nvme0". */
	const char *name;   /**< "temp1", "fan2", "thermal_zone0", "BAT0". */
	const char *label;  /**< "Core 0", or a battery's model. */

	double temperature_celsius;
	double high_celsius;
	double critical_celsius;

	double fan_rpm;
	double fan_min_rpm;
	double fan_max_rpm;

	const char *status; /**< "charging", "discharging", "not charging" or "full". */
	double charge_percent;
	double energy_joules;
	double energy_full_joules;
	double power_watts;	  /**< Into the battery or out of it. */
	double remaining_seconds; /**< None unless it is discharging. */
	uint8_t online;		  /**< Of mains: it is plugged in. */

	uint8_t suspended; /**< Its device is or may be asleep, and was not asked. */

	uint8_t device_state;
	uint8_t label_state;
	uint8_t temperature_state;
	uint8_t high_state;
	uint8_t critical_state;
	uint8_t fan_state;
	uint8_t fan_min_state;
	uint8_t fan_max_state;
	uint8_t status_state;
	uint8_t charge_state;
	uint8_t energy_state;
	uint8_t energy_full_state;
	uint8_t power_state;
	uint8_t remaining_state;
	uint8_t online_state;
	uint8_t reserved[7];
};

/** The number of sensors. */
size_t isotop_snapshot_sensor_count(const struct isotop_snapshot *snapshot);

/** One of them, in the order of chip, device and name; NULL past the last. */
const struct isotop_sensor *isotop_snapshot_sensor(const struct isotop_snapshot *snapshot,
						   size_t index);

ISOTOP_END_DECLS

#endif
