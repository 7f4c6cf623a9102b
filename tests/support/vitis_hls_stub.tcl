# A strict stub for `vitis_hls -f SCRIPT`. Its C simulation is real: g++ builds the top and the testbench against
# the headers in vitis_include/. Synthesis and co-simulation only leave reports with the outcome that a test asks for.

set support [file dirname [file normalize [info script]]]
source [file join $support vendor_stubs.tcl]

set sources {}
set flags {}

define_command open_project {-reset 0} {name} { set ::project $name; record_step open_project }
define_command set_top {} {name} { require_step open_project; set ::top $name }
define_command add_files {-tb 0 -cflags 1} {path} {
    require_step open_project
    assert {[file isfile $path]} "add_files: no file $path"
    if {[file extension $path] eq ".cpp"} {
        lappend ::sources $path
        lappend ::flags {*}[dict get $option -cflags]
    }
}
define_command open_solution {-reset 0 -flow_target 1} {name} {
    require_member flow [dict get $option -flow_target] {vivado vitis}
    set ::solution $::project/$name
    record_step open_solution
}
define_command set_part {} {part} { require_step open_solution; require_member part $part $::supported_parts; record_step set_part }
define_command create_clock {-period 1} {} {
    require_step open_solution
    assert {[dict get $option -period] == 10} "the period is not 10 ns"
    record_step create_clock
}

define_command config_array_partition {-complete_threshold 1} {} { require_step open_solution }

define_command csim_design {} {} {
    if {[get_outcome CSIM ""] ne ""} {
        return [exec [get_outcome CSIM ""]]
    }
    exec g++ -O1 -Wall -Werror -Wno-unknown-pragmas -Wno-unused-label -I$::support/vitis_include {*}$::flags \
        {*}$::sources -o csim.exe
    exec ./csim.exe >@ stdout
    record_step csim_design
}
define_command csynth_design {} {} {
    foreach step {set_part create_clock} { require_step $step }
    write_text $::solution/syn/report/${::top}_csynth.xml [get_outcome LOOPS <PipelineII>1</PipelineII>]
    record_step csynth_design
}
define_command cosim_design {-rtl 1} {} {
    require_step csynth_design
    require_member language [dict get $option -rtl] {verilog vhdl}
    write_text $::solution/sim/report/${::top}_cosim.rpt "|      VHDL|        NA|\n|   Verilog|      [get_outcome COSIM Pass]|"
}
define_command export_design {-format 1} {} {
    require_step csynth_design
    require_member format [dict get $option -format] ip_catalog
    write_text $::solution/impl/ip/component.txt [list xilinx.com:hls:$::top:1.0 {
        parameters {} pins {{ap_clk clock_in} {ap_rst_n reset_in} {s_axis axis_in} {m_axis axis_out}}
    }]
}

define_command main {-f 1} {} { uplevel #0 [list source [dict get $option -f]] }
main {*}$argv
