/*
 * The source `sensors`: the classes hwmon, thermal and power_supply of sysfs.
 *
 * A read of a value goes to the hardware, so each device is announced by its folder, and a device
 * that sleeps is not asked. Listing a folder and reading a chip's name touch no hardware.
 */
#include <stdio.h>

#include "model/snapshot.h"
#include "sources/machine/power_supply.h"
#include "sources/machine/sysfs.h"
#include "util/text.h"
#include "util/vector.h"

#define MILLI_PER_UNIT 1000
/* Firmware and drives write absolute zero, or 65535 K, for a limit that is not set. */
#define LOWEST_CELSIUS (-273)
#define HIGHEST_CELSIUS 1000

struct sensor_scan {
	struct sysfs sysfs;
	struct vector rows;

	/* The entry of a class that is being read. */
	int folder;
	const char *entry;
	bool entered; /* No earlier read of it is stuck. */
};

static void sensor_scan_free(struct sensor_scan *sensors)
{
	sysfs_free(&sensors->sysfs);
	vector_free(&sensors->rows);
}

static const char *keep(struct sensor_scan *sensors, const char *text, size_t length)
{
	return isotop_scan_string(sensors->sysfs.scan, text, length);
}

/* A row with no values, which is valid until the next is added. NULL without memory. */
static struct isotop_sensor *add_row(struct sensor_scan *sensors, const char *kind,
				     const char *chip, const char *name)
{
	struct isotop_sensor *row = vector_push(&sensors->rows);

	if (!row) {
		sysfs_note(&sensors->sysfs, -ENOMEM);
		return NULL;
	}
	row->reading =
		(struct isotop_reading){ .state = ISOTOP_STATE_KNOWN, .time_ns = isotop_now_ns() };
	row->kind = kind;
	row->chip = chip;
	row->name = name;
	row->device = row->label = row->status = "";
	row->device_state = row->label_state = row->temperature_state = row->high_state =
		row->critical_state = row->fan_state = row->fan_min_state = row->fan_max_state =
			row->status_state = row->charge_state = row->energy_state =
				row->energy_full_state = row->power_state = row->remaining_state =
					row->online_state = ISOTOP_STATE_NONE;
	return row;
}

struct file_name {
	char text[64];
};

static struct file_name file_name(const char *stem, const char *ending)
{
	struct file_name name;

	snprintf(name.text, sizeof(name.text), "%.40s%.20s", stem, ending);
	return name;
}

static uint8_t read_number(struct sensor_scan *sensors, const char *stem, const char *ending,
			   double divisor, double *out)
{
	return sysfs_number(&sensors->sysfs, sensors->folder, file_name(stem, ending).text, divisor,
			    out);
}

/* `senseless` is the state of a temperature that cannot be. */
static uint8_t read_celsius(struct sensor_scan *sensors, const char *stem, const char *ending,
			    uint8_t senseless, double *out)
{
	uint8_t state = read_number(sensors, stem, ending, MILLI_PER_UNIT, out);
	bool possible = *out > LOWEST_CELSIUS && *out < HIGHEST_CELSIUS;

	return state == ISOTOP_STATE_KNOWN && !possible ? senseless : state;
}

/* `name` is such as "temp1". */
static void read_channel(struct sensor_scan *sensors, struct isotop_sensor *row, bool is_fan)
{
	const char *name = row->name;
	double fault;

	if (is_fan) {
		row->fan_state = read_number(sensors, name, "_input", 1, &row->fan_rpm);
		row->fan_min_state = read_number(sensors, name, "_min", 1, &row->fan_min_rpm);
		row->fan_max_state = read_number(sensors, name, "_max", 1, &row->fan_max_rpm);
	} else {
		row->temperature_state =
			read_celsius(sensors, name, "_input", ISOTOP_STATE_UNREADABLE,
				     &row->temperature_celsius);
		row->high_state =
			read_celsius(sensors, name, "_max", ISOTOP_STATE_NONE, &row->high_celsius);
		row->critical_state = read_celsius(sensors, name, "_crit", ISOTOP_STATE_NONE,
						   &row->critical_celsius);
	}
	if (read_number(sensors, name, "_fault", 1, &fault) == ISOTOP_STATE_KNOWN && fault != 0)
		*(is_fan ? &row->fan_state : &row->temperature_state) = ISOTOP_STATE_UNREADABLE;
	row->label_state = sysfs_line(&sensors->sysfs, sensors->folder,
				      file_name(name, "_label").text, &row->label);
	if (row->label_state == ISOTOP_STATE_UNSUPPORTED)
		row->label_state = ISOTOP_STATE_NONE;
}

/* A disk that has spun down by its own timer does not tell the kernel, and a read can wake it. */
static bool is_spinning_disk(struct sensor_scan *sensors)
{
	CLEANUP(directory_close) struct directory disks;
	struct directory_entry disk;
	double rotational = 1;

	directory_open(&disks, sensors->folder, "device/block");
	if (!directory_next(&disks, &disk))
		return true;
	return sysfs_number(&sensors->sysfs, disks.fd,
			    file_name(disk.name, "/queue/rotational").text, 1,
			    &rotational) != ISOTOP_STATE_KNOWN ||
	       rotational != 0;
}

/* The power of an NVMe drive is managed one level further up, at its PCI function. */
static bool may_be_asleep(struct sensor_scan *sensors, const char *chip)
{
	static const char *const devices[] = { "device", "device/device" };

	for (size_t i = 0; i < COUNT_OF(devices); i++) {
		CLEANUP(close_fd)
		int device = sysfs_note(&sensors->sysfs,
					file_open_directory(sensors->folder, devices[i]));

		if (device < 0 ? error_is_exhaustion(device) : sysfs_is_suspended(device))
			return true;
	}
	return strcmp(chip, "drivetemp") == 0 && is_spinning_disk(sensors);
}

/* The last name in the link `device`, which unlike the number in "hwmon3" outlasts a boot. */
static const char *read_device_name(struct sensor_scan *sensors)
{
	struct buffer *link = &sensors->sysfs.text;

	if (sysfs_note(&sensors->sysfs, file_read_link(sensors->folder, "device", link)) < 0)
		return "";

	const char *slash = strrchr(link->text, '/');
	const char *name = slash ? slash + 1 : link->text;

	return keep(sensors, name, strlen(name));
}

static void read_chip(struct sensor_scan *sensors)
{
	CLEANUP(directory_close) struct directory files;
	struct directory_entry file;
	const char *chip;

	sysfs_line(&sensors->sysfs, sensors->folder, "name", &chip);

	const char *device = read_device_name(sensors);
	bool asleep = may_be_asleep(sensors, chip);

	directory_open(&files, sensors->folder, ".");
	while (directory_next(&files, &file)) {
		const char *cursor = file.name;
		bool is_fan = text_skip(&cursor, "fan");
		uint64_t number;

		if ((!is_fan && !text_skip(&cursor, "temp")) || !text_unsigned(&cursor, &number) ||
		    strcmp(cursor, "_input") != 0)
			continue;

		struct isotop_sensor *row =
			add_row(sensors, is_fan ? "fan" : "temperature", chip,
				keep(sensors, file.name, (size_t)(cursor - file.name)));

		if (!row)
			return;
		row->device = device;
		row->device_state = *device ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_NONE;
		row->suspended = asleep;
		if (!asleep && sensors->entered)
			read_channel(sensors, row, is_fan);
		else if (is_fan)
			row->label_state = row->fan_state = row->fan_min_state =
				row->fan_max_state = ISOTOP_STATE_UNREADABLE;
		else
			row->label_state = row->temperature_state = row->high_state =
				row->critical_state = ISOTOP_STATE_UNREADABLE;
	}
	sysfs_note(&sensors->sysfs, files.error);
}

/* Most zones are a chip of hwmon too, named after their type with '_' for '-'. */
static bool is_listed_as_chip(const struct sensor_scan *sensors, const char *type)
{
	struct file_name chip = file_name(type, "");

	for (char *hyphen = chip.text; (hyphen = strchr(hyphen, '-'));)
		*hyphen = '_';
	for (size_t i = 0; i < sensors->rows.count; i++) {
		const struct isotop_sensor *row = vector_at(&sensors->rows, i);

		if (strcmp(row->chip, chip.text) == 0 && strncmp(row->name, "temp", 4) == 0)
			return true;
	}
	return false;
}

/* The limits are the lowest trip points that throttle or warn, and that shut down. */
static void read_trip_points(struct sensor_scan *sensors, struct isotop_sensor *row)
{
	for (unsigned i = 0;; i++) {
		const char *type;
		char stem[32];
		double celsius;

		snprintf(stem, sizeof(stem), "trip_point_%u", i);
		if (sysfs_line(&sensors->sysfs, sensors->folder, file_name(stem, "_type").text,
			       &type) != ISOTOP_STATE_KNOWN)
			return;

		bool critical = strcmp(type, "critical") == 0;
		uint8_t *state = critical ? &row->critical_state : &row->high_state;
		double *limit = critical ? &row->critical_celsius : &row->high_celsius;

		if (strcmp(type, "active") == 0 ||
		    read_celsius(sensors, stem, "_temp", ISOTOP_STATE_NONE, &celsius) !=
			    ISOTOP_STATE_KNOWN ||
		    celsius <= 0 || (*state == ISOTOP_STATE_KNOWN && *limit < celsius))
			continue;
		*state = ISOTOP_STATE_KNOWN;
		*limit = celsius;
	}
}

static void read_zone(struct sensor_scan *sensors)
{
	const char *type;

	if (strncmp(sensors->entry, "thermal_zone", strlen("thermal_zone")) != 0)
		return;
	sysfs_line(&sensors->sysfs, sensors->folder, "type", &type);

	struct isotop_sensor *row = is_listed_as_chip(sensors, type) ?
					    NULL :
					    add_row(sensors, "temperature", type, sensors->entry);

	if (!row)
		return;
	row->suspended = may_be_asleep(sensors, type);
	if (row->suspended || !sensors->entered) {
		row->temperature_state = row->high_state = row->critical_state =
			ISOTOP_STATE_UNREADABLE;
		return;
	}
	row->temperature_state = read_celsius(sensors, "temp", "", ISOTOP_STATE_UNREADABLE,
					      &row->temperature_celsius);
	read_trip_points(sensors, row);
}

static bool file_says(struct sensor_scan *sensors, const char *name, const char *word)
{
	const char *line;

	sysfs_line(&sensors->sysfs, sensors->folder, name, &line);
	return strcmp(line, word) == 0;
}

/* The battery of a mouse or a headset is left out: asking for its charge wakes the device. */
static void read_supply(struct sensor_scan *sensors)
{
	bool is_battery = file_says(sensors, "type", "Battery");

	if (sensors->entered &&
	    (file_says(sensors, "scope", "Device") || file_says(sensors, "present", "0")))
		return;

	struct isotop_sensor *row =
		add_row(sensors, is_battery ? "battery" : "mains", "power_supply", sensors->entry);

	if (!row)
		return;
	if (!sensors->entered || sysfs_read(&sensors->sysfs, sensors->folder, "uevent") < 0) {
		if (is_battery)
			row->status_state = row->charge_state = row->energy_state =
				row->energy_full_state = row->power_state = row->remaining_state =
					ISOTOP_STATE_UNREADABLE;
		else
			row->online_state = ISOTOP_STATE_UNREADABLE;
		return;
	}

	const char *uevent = buffer_text(&sensors->sysfs.text);
	const char *model = power_supply_property(uevent, "MODEL_NAME");

	(is_battery ? battery_parse : mains_parse)(uevent, row);
	row->label = model ? keep(sensors, model, strcspn(model, "\n")) : "";
	row->label_state = *row->label ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_NONE;
}

static void read_class(struct sensor_scan *sensors, const char *path,
		       void (*read_entry)(struct sensor_scan *sensors))
{
	struct isotop_scan *scan = sensors->sysfs.scan;
	CLEANUP(directory_close) struct directory class;
	struct directory_entry entry;

	directory_open(&class, sysfs_root(scan), path);
	while (!isotop_scan_cancelled(scan) && directory_next(&class, &entry)) {
		CLEANUP(close_fd)
		int folder = sysfs_note(&sensors->sysfs, file_open_directory(class.fd, entry.name));

		if (folder < 0)
			continue;
		sensors->folder = folder;
		sensors->entry = keep(sensors, entry.name, strlen(entry.name));
		sensors->entered = scan_enter_shared(scan, sensors->entry);
		read_entry(sensors);
		isotop_scan_leave(scan);
	}
	sysfs_note(&sensors->sysfs, class.error);
}

/* The shorter name comes first, so that "temp2" is before "temp10". */
static int compare_rows(const void *left, const void *right)
{
	const struct isotop_sensor *a = left;
	const struct isotop_sensor *b = right;
	int order = strcmp(a->chip, b->chip);

	order = order ? order : strcmp(a->device, b->device);
	order = order ? order : strcmp(a->kind, b->kind);
	order = order ? order : COMPARE(strlen(a->name), strlen(b->name));
	return order ? order : strcmp(a->name, b->name);
}

static int scan_sensors(struct isotop_scan *scan, void *state)
{
	CLEANUP(sensor_scan_free)
	struct sensor_scan sensors = { { scan }, VECTOR(struct isotop_sensor) };

	read_class(&sensors, "class/hwmon", read_chip);
	read_class(&sensors, "class/thermal", read_zone);
	read_class(&sensors, "class/power_supply", read_supply);
	if (sensors.sysfs.exhausted)
		return sensors.sysfs.exhausted;
	if (!sensors.rows.count) {
		isotop_scan_explain(scan,
				    "/sys/class has no sensor in hwmon, thermal or power_supply");
		return -ENODEV;
	}
	vector_sort(&sensors.rows, compare_rows);
	for (size_t i = 0; i < sensors.rows.count; i++) {
		if (!scan_add_copy(scan, 0, ISOTOP_NO_PROCESS, vector_at(&sensors.rows, i)))
			return -ENOMEM;
	}
	return 0;
}

size_t isotop_snapshot_sensor_count(const struct isotop_snapshot *snapshot)
{
	return snapshot_count(snapshot, ISOTOP_SOURCE_SENSORS, 0);
}

const struct isotop_sensor *isotop_snapshot_sensor(const struct isotop_snapshot *snapshot,
						   size_t index)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_SENSORS, 0, index);
}

#define OWN(...) ISOTOP_COLUMN(isotop_sensor, __VA_ARGS__)
#define COLUMN(...) ISOTOP_COLUMN_IN(isotop_sensor, __VA_ARGS__)

static const struct isotop_column columns[] = {
	OWN(chip, "", 0, "The name of its chip, the type of its thermal zone, or power_supply"),
	COLUMN(device, device, "", 0, "The device that its chip belongs to"),
	OWN(name, "", 0, "The kernel's name for it: temp1, fan2, thermal_zone0, BAT0"),
	OWN(kind, "", ISOTOP_INFO, "temperature, fan, battery or mains"),
	COLUMN(label, label, "", ISOTOP_INFO, "What it measures, or a battery's model"),
	OWN(suspended, "", 0, "Whether its device is or may be asleep, and so was not asked"),
	COLUMN(temperature, temperature_celsius, "celsius", 0, "Its temperature"),
	COLUMN(high, high_celsius, "celsius", 0, "Above this the device warns or slows down"),
	COLUMN(critical, critical_celsius, "celsius", 0, "Above this it shuts down"),
	COLUMN(fan, fan_rpm, "rpm", 0, "The fan's speed"),
	COLUMN(fan_min, fan_min_rpm, "rpm", 0, "Its lower limit"),
	COLUMN(fan_max, fan_max_rpm, "rpm", 0, "Its upper limit"),
	COLUMN(status, status, "", ISOTOP_INFO, "charging, discharging, not charging or full"),
	COLUMN(charge, charge_percent, "percent", 0, "How full the battery is"),
	COLUMN(energy, energy_joules, "joules", ISOTOP_AMOUNT, "What it holds"),
	COLUMN(energy_full, energy_full_joules, "joules", ISOTOP_AMOUNT, "What it holds when full"),
	COLUMN(power, power_watts, "watts", ISOTOP_AMOUNT, "What flows into it or out of it"),
	COLUMN(remaining, remaining_seconds, "seconds", 0,
	       "Until it is empty, while it discharges"),
	COLUMN(online, online, "", 0, "Whether the mains are plugged in"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	{ .name = "sensors",
	  .description = "One row for each thermometer, fan, battery and mains adapter",
	  .flags = ISOTOP_TABLE_METRICS,
	  .keys = "chip device name",
	  .default_columns = "chip name label temperature_celsius critical_celsius fan_rpm "
			     "charge_percent online *",
	  .columns = columns,
	  .row_size = sizeof(struct isotop_sensor) },
	{ 0 },
};

const struct isotop_source sensors_source = {
	.name = "sensors",
	.description = "Temperatures, fans, batteries and mains",
	.bit = ISOTOP_SOURCE_SENSORS,
	.tables = tables,
	.scan = scan_sensors,
};
