/* libisotop: samples Linux processes for monitors. This header includes all the others. */
#ifndef ISOTOP_H
#define ISOTOP_H

#include <isotop/background.h>
#include <isotop/cgroup_detail.h>
#include <isotop/cgroups.h>
#include <isotop/collector.h>
#include <isotop/commands.h>
#include <isotop/cpus.h>
#include <isotop/demo.h>
#include <isotop/disks.h>
#include <isotop/extras.h>
#include <isotop/file_locks.h>
#include <isotop/filesystems.h>
#include <isotop/gpu_memory.h>
#include <isotop/gpu_usage.h>
#include <isotop/health.h>
#include <isotop/interfaces.h>
#include <isotop/interrupts.h>
#include <isotop/journal.h>
#include <isotop/life_events.h>
#include <isotop/locations.h>
#include <isotop/memory_detail.h>
#include <isotop/net_accounting.h>
#include <isotop/oom.h>
#include <isotop/oom_kills.h>
#include <isotop/open_files.h>
#include <isotop/options.h>
#include <isotop/output.h>
#include <isotop/pipes.h>
#include <isotop/process.h>
#include <isotop/process_detail.h>
#include <isotop/query.h>
#include <isotop/scan.h>
#include <isotop/schema.h>
#include <isotop/selection.h>
#include <isotop/sensors.h>
#include <isotop/snapshot.h>
#include <isotop/socket_traffic.h>
#include <isotop/sockets.h>
#include <isotop/source.h>
#include <isotop/system.h>
#include <isotop/system_detail.h>
#include <isotop/threads.h>
#include <isotop/types.h>

#endif
