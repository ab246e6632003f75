/* The credentials, namespaces and scheduling of the made-up machine's processes and threads. */
#include "demo/demo.h"

/* clang-format off */
#define NO_BITS "0000000000000000"
#define ALL_CAPABILITIES "000001ffffffffff"
#define PRIVILEGED \
	"effective_capabilities=" ALL_CAPABILITIES "|permitted_capabilities=" ALL_CAPABILITIES

const struct demo_block demo_process_detail[] = {
	{ "processes",
	  "allowed_cpus=0-3|saved_uid=uid|saved_gid=uid|seccomp=disabled|no_new_privileges=0|"
	  "effective_capabilities=" NO_BITS "|permitted_capabilities=" NO_BITS "|"
	  "inheritable_capabilities=" NO_BITS "|ambient_capabilities=" NO_BITS "|"
	  "bounding_capabilities=" ALL_CAPABILITIES "|security_label=unconfined|"
	  "pending_signals=" NO_BITS "|thread_pending_signals=" NO_BITS "|"
	  "blocked_signals=" NO_BITS "|ignored_signals=0000000000001000|"
	  "caught_signals=0000000000004002|namespace_pid=pid|"
	  "cgroup_namespace=4026531835|ipc_namespace=4026531839|mount_namespace=4026531841|"
	  "net_namespace=4026531840|pid_namespace=4026531836|time_namespace=4026531834|"
	  "user_namespace=4026531837|uts_namespace=4026531838|autogroup=pid|autogroup_nice=0|"
	  "total_voluntary_switches=load*t*9+40|total_involuntary_switches=load*t|"
	  "total_voluntary_switch_rate=load*~*9|total_involuntary_switch_rate=load*~",
	  ROWS("pid=1|" PRIVILEGED, "pid=2|autogroup=?none|" PRIVILEGED, "pid=610|" PRIVILEGED,
	       "pid=810|" PRIVILEGED, "pid=2200|" PRIVILEGED,
	       "pid=1400|allowed_cpus=0-1|seccomp=filter|no_new_privileges=1|namespace_pid=1|"
	       "security_label=docker-default (enforce)|mount_namespace=4026532301|"
	       "pid_namespace=4026532304|bounding_capabilities=00000000a80425fb",
	       "pid=3100|supplementary_groups=27 100") },

	{ "threads",
	  "nice=0|priority=20+nice|policy=other|cpu_user_seconds=load*t*0.008|"
	  "cpu_system_seconds=load*t*0.002|minor_faults=load*t*20+900|major_faults=12|"
	  "minor_fault_rate=load*~*20|major_fault_rate=0|"
	  "voluntary_switches=load*t*9+40|involuntary_switches=load*t|"
	  "voluntary_switch_rate=load*~*9|involuntary_switch_rate=load*~|"
	  "cpu_wait_percent=load*~*0.05|cpu_wait_seconds=load*t*0.0005|"
	  "wait_channel=ep_poll|io_class=best-effort|io_priority=4",
	  ROWS("pid=720|in=2M|out=600K", "pid=2200|nice=10|policy=batch",
	       "pid=3900|wait_channel=?none", "pid=4100|wait_channel=?none") },

	{ 0 },
};
/* clang-format on */
