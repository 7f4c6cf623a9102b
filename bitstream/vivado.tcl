# From the engine to a bitstream that meets timing. build.py runs this in a directory that holds settings.tcl
# and the engine, and collects what it leaves in out/.

source settings.tcl
source [file join [file dirname [info script]] block_design.tcl]

proc run_implementation {} {
    set design [get_files $::design_name.bd]
    generate_target all $design
    add_files -norecurse [make_wrapper -files $design -top]
    set_property top ${::design_name}_wrapper [current_fileset]
    update_compile_order -fileset sources_1

    set_property strategy Performance_ExplorePostRoutePhysOpt [get_runs impl_1]
    launch_runs impl_1 -to_step write_bitstream -jobs $::jobs
    wait_on_run impl_1
    if {[get_property PROGRESS [get_runs impl_1]] ne "100%"} {
        error "implementation did not finish: [get_property STATUS [get_runs impl_1]]"
    }
    open_run impl_1
}

# Vivado writes a bitstream even when timing fails, and such a bitstream gives intermittently wrong results.
proc require_timing {} {
    foreach check {setup hold} {
        set path [get_timing_paths -$check -max_paths 1]
        if {[llength $path] == 0} {
            error "the design has no timed $check path, so its clock is not constrained"
        }
        set slack [get_property SLACK $path]
        if {![string is double -strict $slack] || $slack < 0} {
            error "$check timing is not met at $::clock_mhz MHz: the slack is $slack ns (see out/timing.rpt)"
        }
        puts "Worst $check slack: $slack ns"
    }
}

if {[version -short] ne "2024.1"} {
    puts "WARNING: this is Vivado [version -short]; the design is written for 2024.1, which PYNQ 3.1 uses"
}
create_project project project -part $part
if {$board_part ne ""} {
    set_property board_part $board_part [current_project]
}
create_design
run_implementation

file mkdir out
report_utilization -file out/utilization.rpt
report_timing_summary -file out/timing.rpt
report_power -file out/power.rpt
require_timing

file copy project/project.runs/impl_1/${design_name}_wrapper.bit out/design.bit
file copy project/project.gen/sources_1/bd/$design_name/hw_handoff/$design_name.hwh out/design.hwh
