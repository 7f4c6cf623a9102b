# Compile the kernel's C++ with Vitis HLS into an IP for the block design. build.py runs this in a directory that holds
# settings.tcl, a copy of kernel/ and vectors.txt. Nothing is exported unless every check passes.

source settings.tcl

proc read_text {path} {
    set file [open $path]
    set text [read $file]
    close $file
    return $text
}

# One call of step must stay one clock, or the engine's cycle counts and its speed are no longer what was measured.
proc require_interval_of_one {} {
    set intervals {}
    foreach report [glob hls/solution/syn/report/*csynth.xml] {
        foreach {match interval} [regexp -all -inline {<PipelineII>([^<]*)</PipelineII>} [read_text $report]] {
            lappend intervals $interval
        }
    }
    if {[lsort -unique $intervals] ne "1"} {
        error "the engine's loop is not pipelined at II=1 (the reports give: $intervals)"
    }
}

proc require_cosimulation_pass {} {
    if {![regexp {Verilog\s*\|\s*Pass\s*\|} [read_text hls/solution/sim/report/${::engine_module}_cosim.rpt]]} {
        error "co-simulation did not pass"
    }
}

set flags "-std=c++14 -DPULSEGATE_VITIS -I[file normalize kernel]"
open_project -reset hls
set_top $engine_module
add_files kernel/vitis/top.cpp -cflags $flags
add_files -tb kernel/vitis/testbench.cpp -cflags $flags
add_files -tb vectors.txt
open_solution -reset solution -flow_target vivado
set_part $part
create_clock -period [expr {1000.0 / $clock_mhz}]
# top.cpp partitions the state and the memories. This covers the local arrays, which have at most a group of values.
config_array_partition -complete_threshold 17

csim_design
csynth_design
require_interval_of_one
cosim_design -rtl verilog
require_cosimulation_pass
export_design -format ip_catalog
exit
