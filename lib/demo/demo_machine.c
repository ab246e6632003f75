/*
 * The made-up machine: a web server before a database and a container, a backup that waits for a
 * lock, and someone who is building a program. Addresses are those kept for documentation.
 */
#include "demo/demo.h"

/* clang-format off */
#define SERVICE(name) "cgroup=/system.slice/" name ".service|unit=" name ".service|"
#define AT_THE_TERMINAL \
	"uid=1000|user=demo|terminal=pts/0|session=3100|cwd=/home/demo/project|" \
	"foreground_group=3100|" \
	"cgroup=" TERMINAL "|unit=user@1000.service|user_unit=terminal.service|"
#define PRESSURE \
	"cpu_pressure_some_percent=2.4*~|cpu_pressure_full_percent=0|" \
	"memory_pressure_some_percent=0.2*~|memory_pressure_full_percent=0.1*~|" \
	"io_pressure_some_percent=4*~|io_pressure_full_percent=1.6*~|"
/* `load` is the usual percent of a core, `in` and `out` the usual bytes a second. */
#define WORK \
	"cpu_percent=load*~|cpu_seconds=load*t*0.01|read_rate=in*~|write_rate=out*~|" \
	"read_bytes=in*t|write_bytes=out*t|load=0|in=0|out=0|"

const struct demo_block demo_machine[] = {
	{ "system",
	  "memory_total_bytes=16G|memory_available_bytes=12G+-1G*~|memory_free_bytes=7G+-1G*~|"
	  "memory_buffers_bytes=200M|memory_cached_bytes=5G|memory_shared_bytes=300M|"
	  "memory_reclaimable_bytes=400M|swap_total_bytes=4G|swap_free_bytes=4000M|"
	  "process_count=12|task_count=13|tasks_running=2|tasks_blocked=1|load_1=1.6*~|load_5=1.4|"
	  "load_15=1.1|uptime_seconds=t|boot_time_unix=0|restricted=0|oom_kills=1|" PRESSURE
	  "cpu_busy_percent=145*~|cpu_unattributed_percent=2*~|"
	  "life_events_dropped=3|journal_dropped=0|location_database=Demo-City|"
	  "location_database_path=/var/lib/GeoIP/Demo-City.mmdb|"
	  "location_database_built_unix=-86400",
	  ROWS("") },

	{ "cpus",
	  "busy_percent=load*~|user_percent=load*~*0.7|nice_percent=load*~*0.1|"
	  "system_percent=load*~*0.15|irq_percent=load*~*0.01|softirq_percent=load*~*0.04|"
	  "steal_percent=0|iowait_percent=1|idle_percent=99+-1*load*~|"
	  "run_queue_wait_rate=load*~*0.001|clock_hz=2400000000|core_kind=efficiency",
	  ROWS("cpu=0|load=72|clock_hz=4200000000|core_kind=performance",
	       "cpu=1|load=48|clock_hz=3900000000|core_kind=performance",
	       "cpu=2|load=19",
	       "cpu=3|load=6") },

	{ "processes",
	  OWNED WORK
	  "ppid=1|process_group=pid|session=pid|state=S|uid=0|user=root|kernel_thread=0|"
	  "thread_count=1|nice=0|priority=20+nice|policy=other|last_cpu=0|started_unix=pid*0.1|"
	  "cpu_user_seconds=load*t*0.008|cpu_system_seconds=load*t*0.002|children_cpu_seconds=0|"
	  "children_user_seconds=0|children_system_seconds=0|children_minor_faults=0|"
	  "children_major_faults=0|children_cpu_percent=0|total_cpu_percent=load*~|"
	  "cancelled_write_bytes=0|cancelled_write_rate=0|"
	  "cpu_percent_smoothed=load|virtual_bytes=rss_bytes*3|minor_faults=load*t*20+900|"
	  "shared_bytes=rss_bytes*0.3|text_bytes=rss_bytes*0.05|data_bytes=rss_bytes*1.5|"
	  "major_faults=12|minor_fault_rate=load*~*20|major_fault_rate=0|"
	  "syscall_read_bytes=in*t*2|syscall_write_bytes=out*t|read_calls=in*t*0.001|"
	  "write_calls=out*t*0.001|syscall_read_rate=in*~*2|syscall_write_rate=out*~|"
	  "read_call_rate=in*~*0.001|write_call_rate=out*~*0.001|"
	  "argument_count=1|deleted_allocated_bytes=deleted_bytes|command_truncated=0|exe_deleted=0|"
	  "netns=4026531840|socket_count=0|outside_connections=0|"
	  "net_send_rate=sent*~|net_recv_rate=got*~|sent=0|got=0|gpu_bytes=0|"
	  "fd_count=3+open_files+socket_count+pipe_ends|fd_limit=1024|open_files=0|deleted_bytes=0|"
	  "locks_held=0|blocked_on_start_ticks=blocked_on*10|"
	  "oom_score=666+rss_bytes*0.00000004|oom_score_adj=0|"
	  "pss_bytes=rss_bytes*0.8|uss_bytes=rss_bytes*0.7|shared_clean_bytes=rss_bytes*0.25|"
	  "shared_dirty_bytes=rss_bytes*0.05|private_clean_bytes=rss_bytes*0.1|"
	  "private_dirty_bytes=rss_bytes*0.6|pss_anon_bytes=rss_bytes*0.6|"
	  "pss_file_bytes=rss_bytes*0.18|pss_shmem_bytes=rss_bytes*0.02|swap_pss_bytes=swap_bytes|"
	  "referenced_bytes=rss_bytes*0.9|anonymous_bytes=rss_bytes*0.6|lazy_free_bytes=0|"
	  "anon_huge_bytes=0|hugetlb_bytes=0|locked_bytes=0|"
	  "peak_rss_bytes=rss_bytes*1.25|shared_rss_bytes=rss_bytes*0.3|swap_bytes=0|"
	  "voluntary_switches=load*t*9+40|involuntary_switches=load*t|wait_channel=ep_poll|cwd=/|"
	  "cwd_deleted=0|io_class=best-effort|io_priority=4|real_uid=uid|real_gid=uid|gid=uid|"
	  "threads_listed=thread_count",
	  ROWS("pid=1|ppid=0|name=systemd|program=systemd|"
	       "command=/sbin/init|exe=/usr/lib/systemd/systemd|"
	       "cgroup=/init.scope|unit=init.scope|load=0.1|rss_bytes=12M|oom_score=0|"
	       "children_cpu_seconds=41|children_user_seconds=41|in=2K",
	       "pid=2|ppid=0|name=kthreadd|program=kthreadd|"
	       "kernel_thread=1|cgroup=/|rss_bytes=0|oom_score=0|"
	       "process_group=0|session=0|fd_count=0|memory_detail=?none|footprint=?none|"
	       "wait_channel=kthreadd",
	       "pid=610|name=sshd|program=sshd|"
	       "command=sshd|exe=/usr/sbin/sshd|exe_deleted=1|" SERVICE("ssh")
	       "rss_bytes=9M|oom_score=0|oom_score_adj=-1000|socket_count=1|"
	       "io=?unreadable|io_rate=?unreadable|syscall_io=?unreadable|"
	       "syscall_io_rate=?unreadable",
	       "pid=720|name=postgres|program=postgres|"
	       "command=postgres|exe=/usr/lib/postgresql/bin/postgres|"
	       SERVICE("postgresql") "uid=105|user=postgres|load=14|rss_bytes=840M|in=2M|out=600K|"
	       "swap_bytes=96M|oom_rank=2|socket_count=2|open_files=1|locks_held=1|sent=80K|"
	       "got=10K",
	       "pid=810|name=nginx|program=nginx|"
	       "command=nginx|exe=/usr/sbin/nginx|" SERVICE("nginx")
	       "rss_bytes=6M|oom_rank=7|socket_count=1|wait_channel=sigsuspend",
	       "pid=811|ppid=810|name=nginx|program=nginx|"
	       "command=nginx|exe=/usr/sbin/nginx|" SERVICE("nginx")
	       "process_group=810|session=810|uid=33|user=www-data|load=6|rss_bytes=24M|out=40K|"
	       "oom_rank=5|socket_count=4|outside_connections=2|open_files=1|deleted_bytes=2G|"
	       "sent=1500K|got=60K|last_cpu=2",
	       "pid=1400|name=python3|program=python3|"
	       "command=python3 serve.py|argument_count=2|"
	       "exe=/usr/local/bin/python3|cgroup=" CONTAINER "|container_id=" CONTAINER_ID "|"
	       "unit=docker-" CONTAINER_ID ".scope|uid=33|user=www-data|load=38|rss_bytes=1900M|"
	       "thread_count=2|gpu_bytes=5G|oom_rank=1|socket_count=2|sent=10K|got=80K|last_cpu=1",
	       "pid=2200|name=backup|program=backup|"
	       "command=backup|exe=/usr/local/bin/backup|" SERVICE("backup")
	       "nice=10|policy=batch|rss_bytes=30M|oom_rank=4|open_files=1|blocked_on=720|"
	       "wait_channel=locks_lock_inode_wait",
	       "pid=3100|name=bash|program=bash|"
	       "command=-bash|exe=/usr/bin/bash|" AT_THE_TERMINAL
	       "rss_bytes=5M|oom_rank=8|wait_channel=do_wait",
	       "pid=3900|ppid=3100|name=make|program=make|"
	       "command=make -j2|argument_count=2|exe=/usr/bin/make|"
	       AT_THE_TERMINAL "state=R|wait_channel=?none|load=72|rss_bytes=160M|in=300K|out=3M|"
	       "oom_rank=3|children_cpu_seconds=t*0.2|children_user_seconds=t*0.2",
	       "pid=3901|ppid=3100|name=tee|program=tee|"
	       "command=tee|exe=/usr/bin/tee|" AT_THE_TERMINAL
	       "process_group=3900|state=D|load=0.4|rss_bytes=8M|out=8K|oom_rank=6|"
	       "wait_channel=folio_wait_bit_common",
	       "pid=4100|ppid=3900|name=ld|program=ld|"
	       "command=ld|exe=/usr/bin/ld|" AT_THE_TERMINAL
	       "process_group=3900|state=R|wait_channel=?none|rss_bytes=4M|oom=?pending|"
	       "memory_detail=?pending|cpu_rate=?pending|fault_rate=?pending|io_rate=?pending|"
	       "syscall_io_rate=?pending|net_rate=?pending") },

	{ "arguments",
	  OWNED "position=0",
	  ROWS("pid=1|argument=/sbin/init", "pid=610|argument=sshd", "pid=720|argument=postgres",
	       "pid=810|argument=nginx", "pid=811|argument=nginx", "pid=1400|argument=python3",
	       "pid=1400|position=1|argument=serve.py", "pid=2200|argument=backup",
	       "pid=3100|argument=-bash", "pid=3900|argument=make",
	       "pid=3900|position=1|argument=-j2", "pid=3901|argument=tee",
	       "pid=4100|argument=ld") },

	{ "threads",
	  OWNED WORK "tid=pid|thread_start_ticks=pid*10|state=S|last_cpu=0",
	  ROWS("pid=1|name=systemd|load=0.1", "pid=2|name=kthreadd", "pid=610|name=sshd",
	       "pid=720|name=postgres|load=14", "pid=810|name=nginx",
	       "pid=811|name=nginx|load=6|last_cpu=2", "pid=1400|name=python3|load=3|last_cpu=1",
	       "pid=1400|tid=1401|thread_start_ticks=14010|name=inference|load=35|last_cpu=1",
	       "pid=2200|name=backup",
	       "pid=3100|name=bash", "pid=3900|name=make|state=R|load=72",
	       "pid=3901|name=tee|state=D|load=0.4",
	       "pid=4100|name=ld|state=R|cpu_rate=?pending") },

#define LISTENS "state=listen|local_address=0.0.0.0|queue=?none|backlog=0|backlog_limit=511|"
#define LOOPBACK "local_address=127.0.0.1|remote_address=127.0.0.1|"
#define UNIX "protocol=unix|family=unix|"
	{ "sockets",
	  OWNED "protocol=tcp|type=stream|state=established|netns=4026531840|unread_bytes=0|"
	  "send_queue_bytes=0|family=ipv4",
	  ROWS("pid=610|fd=3|inode=9001|local_port=22|family=ipv6|local_address=::|ipv6_only=0|"
	       "state=listen|queue=?none|backlog=0|backlog_limit=511",
	       "pid=610|fd=4|inode=9020|protocol=raw|type=raw|state=unconnected|"
	       "local_address=0.0.0.0|protocol_number=1",
	       "pid=720|fd=4|inode=9002|local_port=5432|interface=lo|" LISTENS,
	       "pid=720|fd=5|inode=9003|local_port=5432|remote_port=40112|" LOOPBACK,
	       "pid=810|fd=3|inode=9004|local_port=443|" LISTENS,
	       "pid=811|fd=3|inode=9004|local_port=443|" LISTENS,
	       "pid=811|fd=5|inode=9005|local_address=192.0.2.10|local_port=443|"
	       "remote_address=198.51.100.7|remote_port=51324|send_queue_bytes=48K*~",
	       "pid=811|fd=6|inode=9006|local_address=2001:db8::10|local_port=443|"
	       "remote_address=2001:db8:7::2|remote_port=60210|family=ipv6",
	       "pid=811|fd=7|inode=9007|remote_address=/run/app.sock|" UNIX,
	       "pid=1400|fd=3|inode=9008|local_address=/run/app.sock|unread_bytes=900*~|" UNIX,
	       "pid=1400|fd=4|inode=9009|local_port=40112|remote_port=5432|" LOOPBACK,
	       "state=time_wait|local_address=192.0.2.10|local_port=443|"
	       "remote_address=203.0.113.9|remote_port=49870") },

	{ "links",
	  OWNED "tcp_connections=0|udp_connections=0|unix_connections=0",
	  ROWS("pid=720|peer_pid=1400|tcp_connections=1|traffic_rate=90K*~",
	       "pid=811|peer_pid=1400|unix_connections=1") },

	{ "remotes",
	  OWNED "pid=811|protocol=tcp|local_port=443|location=known",
	  ROWS("inode=9005|local_address=192.0.2.10|address=198.51.100.7|port=51324|"
	       "rtt_seconds=0.024*~|send_rate=1400K*~|recv_rate=40K*~|"
	       "city=Lisbon|country=PT|latitude=38.72|longitude=-9.14",
	       "inode=9006|local_address=2001:db8::10|address=2001:db8:7::2|port=60210|"
	       "rtt_seconds=0.21*~|send_rate=100K*~|recv_rate=20K*~|"
	       "city=Osaka|country=JP|latitude=34.69|longitude=135.5") },

#define DATABASE "path=/var/lib/postgresql/data.db|inode=5001|device=2049|fd=3|"
	{ "files",
	  OWNED "deleted=0|size_bytes=7G|allocated_bytes=size_bytes",
	  ROWS("pid=720|" DATABASE,
	       "pid=811|fd=4|path=/var/log/nginx/access.log.1|inode=5002|device=2049|deleted=1|"
	       "size_bytes=2G",
	       "pid=2200|" DATABASE) },

	{ "locks",
	  OWNED DATABASE "kind=posix|range_start=0|taker_pid=pid|lock_id=pid",
	  ROWS("pid=720|mode=write|waiting=0|held=1|range_end=8191",
	       "pid=2200|mode=read|waiting=1|held=0") },

	{ "cgroups",
	  WORK PRESSURE "process_count=1|pids=process_count|pids_limit=4915|oom_kills=0|"
	  "memory_peak_bytes=memory_bytes*1.25|quota_periods=0|throttled_periods=0|"
	  "throttled_seconds=0|throttled_rate=0",
	  ROWS("path=/|pids=13|pids_limit=?none|load=145|memory_bytes=4G|in=2350K|out=3720K|"
	       "oom_kills=1",
	       "path=/init.scope|load=0.1|memory_bytes=14M|in=2K",
	       "path=/system.slice/backup.service|memory_bytes=31M",
	       "path=" CONTAINER "|pids=2|load=38|memory_bytes=1950M|memory_limit_bytes=2560M|"
	       "cpu_quota_percent=50|quota_periods=t*10|throttled_periods=t|"
	       "throttled_seconds=t*0.02|throttled_rate=0.02*~|oom_kills=1",
	       "path=/system.slice/nginx.service|process_count=2|load=6|memory_bytes=44M|out=40K",
	       "path=/system.slice/postgresql.service|load=14|memory_bytes=1400M|in=2M|out=600K",
	       "path=/system.slice/ssh.service|memory_bytes=10M",
	       "path=" TERMINAL "|process_count=4|load=86|memory_bytes=420M|in=300K|out=3080K") },

	{ "gpus",
	  "",
	  ROWS("driver=amdgpu|name=Demo GPU|pci_address=0000:01:00.0|suspended=0|"
	       "memory_total_bytes=8G|memory_used_bytes=5300M") },

	{ "interrupts",
	  "count=usual*t|rate=usual*~",
	  ROWS("name=24|cpu=0|usual=310|chip=PCI-MSI|devices=nvme0q1",
	       "name=25|cpu=2|usual=1200|chip=PCI-MSI|devices=eth0-rx-0",
	       "name=LOC|cpu=0|usual=250|description=Local timer interrupts",
	       "name=LOC|cpu=1|usual=240|description=Local timer interrupts") },

	{ "softirqs",
	  "count=usual*t|rate=usual*~",
	  ROWS("name=TIMER|cpu=0|usual=90", "name=NET_RX|cpu=2|usual=1100",
	       "name=BLOCK|cpu=0|usual=300") },

	{ "irq_affinity",
	  "allowed_cpus=0-3",
	  ROWS("name=24|cpus=0", "name=25|cpus=2") },

	{ "life_events",
	  "pid=t+2000|ppid=3900|start_ticks=t*100+-80|identity_estimated=0|"
	  "mechanism=bpf",
	  ROWS("kind=fork|time_unix=t+-0.8|name=make",
	       "kind=exec|time_unix=t+-0.79|name=cc1",
	       "kind=exit|time_unix=t+-0.6|name=cc1|exit_code=0|cpu_seconds=0.15*~|"
	       "peak_rss_bytes=90M*~|read_bytes=120K|write_bytes=48K",
	       "kind=exit|time_unix=t+-0.2|pid=t+1000|start_ticks=t*100+-900|name=check|signal=11|"
	       "cpu_seconds=0.05|peak_rss_bytes=6M|read_bytes=0|write_bytes=0") },

	{ "journal",
	  OWNED "truncated=0",
	  ROWS("time_unix=t+-0.5|pid=720|priority=6|identifier=postgres|unit=postgresql.service|"
	       "message=checkpoint complete",
	       "time_unix=t+-0.1|pid=2200|priority=4|identifier=backup|unit=backup.service|"
	       "message=still waiting for the database's lock") },

	{ 0 },
};
/* clang-format on */
