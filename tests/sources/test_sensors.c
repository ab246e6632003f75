/* On files written after the kernel's documents of hwmon, thermal and power_supply. */
#include <sys/stat.h>

#include "support/opens.h"
#include "support/written_proc.h"

#define SENSORS(...) \
	(scratch_write("uptime", "1.00 1.00\n"), WRITTEN_COLLECTOR("demand=sensors", __VA_ARGS__))

/* Write "file=text" for each word of the list into a folder below class/. */
static void write_files(const char *folder, const char *list)
{
	for (const char *word = list; *word; word += strspn(word, " ")) {
		int name = (int)strcspn(word, "=");
		int length = (int)strcspn(word, " ");

		scratch_write(test_format("class/%s/%.*s", folder, name, word), "%.*s\n",
			      length - name - 1, word + name + 1);
		word += length;
	}
}

static const struct isotop_sensor *sensor(const struct isotop_snapshot *snapshot, const char *chip,
					  const char *name)
{
	for (size_t i = 0;; i++) {
		const struct isotop_sensor *row = isotop_snapshot_sensor(snapshot, i);

		require(row);
		if (strcmp(row->chip, chip) == 0 && strcmp(row->name, name) == 0)
			return row;
	}
}

static void chips_and_zones_give_values_and_limits(void **state)
{
	write_files("hwmon/hwmon0",
		    "name=coretemp temp10_input=-5500 temp2_input=47250 "
		    "temp2_label=Core0 temp2_max=84000 temp2_crit=100000 "
		    "temp3_input=junk temp4_input=1 temp4_fault=1 temp10_max=65261850");
	write_files("hwmon/hwmon1", "name=nct6775 fan1_input=1320 fan1_min=300 in0_input=900");
	write_files("hwmon/hwmon2", "name=cpu_thermal temp1_input=40000");
	write_files("thermal/thermal_zone0", "type=cpu-thermal temp=40000");
	write_files("thermal/thermal_zone1",
		    "type=x86_pkg_temp temp=51000 trip_point_0_type=active trip_point_0_temp=50000 "
		    "trip_point_1_type=passive trip_point_1_temp=90000 trip_point_2_type=critical "
		    "trip_point_2_temp=105000 trip_point_3_type=passive trip_point_3_temp=-274000");
	write_files("thermal/cooling_device0", "type=Fan");
	scratch_write("devices/coretemp.1/uevent", "%s", "");
	assert_ok(
		symlink("../../../devices/coretemp.1", scratch_path("class/hwmon/hwmon0/device")));

	struct isotop_snapshot *snapshot = refreshed(SENSORS(NULL));
	const struct isotop_sensor *core = isotop_snapshot_sensor(snapshot, 0);
	const struct isotop_sensor *zone = sensor(snapshot, "x86_pkg_temp", "thermal_zone1");

	assert_int_equal(isotop_snapshot_sensor_count(snapshot), 7);
	assert_string_equal(core->name, "temp2");
	assert_string_equal(core->label, "Core0");
	assert_string_equal(core->device, "coretemp.1");
	assert_true(core->temperature_celsius == 47.25);
	assert_true(core->high_celsius == 84 && core->critical_celsius == 100);
	assert_state(core->fan_state, "none");
	assert_true(sensor(snapshot, "coretemp", "temp10")->temperature_celsius == -5.5);
	assert_state(sensor(snapshot, "coretemp", "temp10")->high_state, "none");
	assert_state(sensor(snapshot, "coretemp", "temp3")->temperature_state, "unreadable");
	assert_state(sensor(snapshot, "coretemp", "temp4")->temperature_state, "unreadable");
	assert_true(sensor(snapshot, "nct6775", "fan1")->fan_rpm == 1320);
	assert_true(sensor(snapshot, "nct6775", "fan1")->fan_min_rpm == 300);
	assert_true(zone->temperature_celsius == 51);
	assert_true(zone->high_celsius == 90 && zone->critical_celsius == 105);
}

static void sleeping_devices_are_left_asleep(void **state)
{
	write_files("hwmon/hwmon0",
		    "name=amdgpu temp1_input=1 device/power/runtime_status=suspended");
	write_files("hwmon/hwmon1",
		    "name=nvme temp1_input=1 device/device/power/runtime_status=suspended");
	write_files("hwmon/hwmon2",
		    "name=drivetemp temp1_input=1 device/block/sda/queue/rotational=1");
	write_files("hwmon/hwmon3",
		    "name=drivetemp temp2_input=9000 device/block/sdb/queue/rotational=0");
	opens_watch("temp1");

	struct isotop_snapshot *snapshot = refreshed(SENSORS(NULL));

	assert_int_equal(opens_seen(), 0);
	assert_true(sensor(snapshot, "amdgpu", "temp1")->suspended);
	assert_true(sensor(snapshot, "drivetemp", "temp1")->suspended);
	assert_state(sensor(snapshot, "nvme", "temp1")->temperature_state, "unreadable");
	assert_true(sensor(snapshot, "drivetemp", "temp2")->temperature_celsius == 9);
}

static void batteries_count_energy_or_charge(void **state)
{
	write_files("power_supply/AC", "type=Mains uevent=POWER_SUPPLY_ONLINE=0");
	write_files("power_supply/BAT0", "type=Battery");
	write_files("power_supply/BAT1", "type=Battery");
	write_files("power_supply/BAT2", "type=Battery present=0");
	write_files("power_supply/mouse", "type=Battery scope=Device");
	scratch_write(
		"class/power_supply/BAT0/uevent",
		"POWER_SUPPLY_STATUS=Discharging\nPOWER_SUPPLY_POWER_NOW=10000000\n"
		"POWER_SUPPLY_ENERGY_FULL_DESIGN=60000000\nPOWER_SUPPLY_ENERGY_FULL=50000000\n"
		"POWER_SUPPLY_ENERGY_NOW=20000000\nPOWER_SUPPLY_MODEL_NAME=Cell 9\n");
	scratch_write("class/power_supply/BAT1/uevent",
		      "POWER_SUPPLY_STATUS=Charging\nPOWER_SUPPLY_VOLTAGE_MIN_DESIGN=10000000\n"
		      "POWER_SUPPLY_VOLTAGE_NOW=12000000\nPOWER_SUPPLY_CURRENT_NOW=-2000000\n"
		      "POWER_SUPPLY_CHARGE_NOW=3000000\nPOWER_SUPPLY_CAPACITY=103\n");

	struct isotop_snapshot *snapshot = refreshed(SENSORS(NULL));
	const struct isotop_sensor *energy = sensor(snapshot, "power_supply", "BAT0");
	const struct isotop_sensor *charge = sensor(snapshot, "power_supply", "BAT1");

	assert_int_equal(isotop_snapshot_sensor_count(snapshot), 3);
	assert_state(sensor(snapshot, "power_supply", "AC")->online_state, "known");
	assert_false(sensor(snapshot, "power_supply", "AC")->online);
	assert_string_equal(energy->label, "Cell 9");
	assert_string_equal(energy->status, "discharging");
	assert_between(energy->charge_percent, 39.99, 40.01);
	assert_between(energy->energy_joules, 71999, 72001);
	assert_between(energy->remaining_seconds, 7199, 7201);
	assert_true(charge->charge_percent == 100);
	assert_between(charge->energy_joules, 107999, 108001);
	assert_between(charge->power_watts, 23.99, 24.01);
	assert_state(charge->energy_full_state, "unsupported");
	assert_state(charge->remaining_state, "none");
}

static void stuck_chip_costs_only_its_rows(void **state)
{
	write_files("hwmon/hwmon0", "name=stuck");
	write_files("hwmon/hwmon1", "name=sound temp1_input=30000");
	assert_ok(mkfifo(scratch_path("class/hwmon/hwmon0/temp1_input"), 0600));

	int writer = open(scratch_path("class/hwmon/hwmon0/temp1_input"), O_RDWR);
	struct isotop_collector *collector = SENSORS("deadline_ms=1000");
	struct isotop_snapshot *snapshot;

	wait_until(isotop_snapshot_sensor_count(snapshot = refreshed(collector)) == 2);
	assert_true(sensor(snapshot, "sound", "temp1")->temperature_celsius == 30);
	assert_state(sensor(snapshot, "stuck", "temp1")->temperature_state, "unreadable");
	assert_contains(status_of(snapshot, "sensors")->reason, "hwmon0");
	assert_ok(unlink(scratch_path("class/hwmon/hwmon0/temp1_input")));
	close(writer);
	wait_until(!*status_of(refreshed(collector), "sensors")->reason);
}

static void machine_without_sensors_says_so(void **state)
{
	assert_true(has_name(isotop_snapshot_missing(refreshed(SENSORS(NULL))), "sensors"));
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(chips_and_zones_give_values_and_limits),
		TEST(sleeping_devices_are_left_asleep),
		TEST(batteries_count_energy_or_charge),
		TEST(stuck_chip_costs_only_its_rows),
		TEST(machine_without_sensors_says_so),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
