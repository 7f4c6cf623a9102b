# A strict stub for `vivado -mode batch -source SCRIPT`. It builds the block design as data, rejects unknown
# commands, options, IP, parameters, cells and pins, and writes what it was given to design.tsv. It synthesizes nothing.

source [file join [file dirname [info script]] vendor_stubs.tcl]
source [file join [file dirname [info script]] vivado_catalog.tcl]

set cells {}
set drivers {}
set addresses {}
set sources {}
set properties {project,board_part "" project,ip_repo_paths "" fileset,top "" run,strategy ""}

# The project

define_command version {-short 0} {} { return 2024.1 }
define_command create_project {-part 1} {name directory} {
    set ::part [require_member part [dict get $option -part] $::supported_parts]
    set ::project $directory/$name
    record_step create_project
}
define_command current_project {} {} { require_step create_project; return project }
define_command current_fileset {} {} { return fileset }
define_command get_runs {} {name} { require_member run $name impl_1; return run }
define_command get_files {} {name} { require_member file $name $::design.bd }
define_command update_compile_order {-fileset 1} {} { require_member fileset [dict get $option -fileset] sources_1 }
define_command add_files {-norecurse 0} {path} {
    assert {[file isfile $path]} "add_files: no file $path"
    lappend ::sources $path
}
define_command update_ip_catalog {} {} {
    foreach directory [dict get $::properties project,ip_repo_paths] {
        set file [open $directory/component.txt]
        set ::catalog [dict merge $::catalog [read $file]]
        close $file
    }
}

proc set_property {name value object} {
    if {$name ne "-dict"} {
        require_member property $object,$name [dict keys $::properties]
        if {$name eq "board_part"} { require_member board $value xilinx.com:zcu104:part0:1.1 }
        if {$name eq "strategy"} { require_member strategy $value Performance_ExplorePostRoutePhysOpt }
        dict set ::properties $object,$name $value
        return
    }
    dict for {key setting} $value {
        assert {[regexp {^CONFIG\.(\w+)(\.VALUE_SRC)?$} $key -> parameter source]} "unknown property $key"
        require_member parameter $parameter [dict keys [dict get $::cells $object parameters]]
        if {$source ne ""} {
            require_member source $setting USER
        } else {
            dict set ::cells $object parameters $parameter $setting
        }
    }
}

define_command get_property {} {name object} {
    set finished [get_outcome FINISHED 1]
    set valid_values [dict create \
        run,PROGRESS [expr {$finished ? "100%" : "40%"}] \
        run,STATUS [expr {$finished ? "write_bitstream Complete!" : "place_design ERROR"}] \
        setup_path,SLACK [get_outcome SETUP_SLACK 1.5] hold_path,SLACK [get_outcome HOLD_SLACK 0.02]]
    dict get $valid_values [require_member property $object,$name [dict keys $valid_values]]
}

# The block design

define_command create_bd_design {} {name} { require_step create_project; set ::design $name }

define_command create_bd_cell {-type 1 -vlnv 1 -reference 1} {name} {
    assert {![dict exists $::cells $name]} "a second cell $name"
    if {[require_member type [dict get $option -type] {ip module}] eq "ip"} {
        set vlnv [require_member IP [dict get $option -vlnv] [dict keys $::catalog]]
        dict set ::cells $name [dict merge [dict get $::catalog $vlnv] [list vlnv $vlnv]]
    } else {
        set module [dict get $option -reference]
        dict set ::cells $name [list vlnv $module parameters {} pins [infer_pins $module]]
    }
}

# Vivado finds a module's clock, reset and streams by the names of its ports (UG1118).
proc infer_pins {module} {
    set file [open [lsearch -inline $::sources *.v]]
    assert {[regexp "module\\s+$module\\s*\\((\[^;\]*)\\);" [read $file] -> ports]} "unknown module $module"
    close $file
    set pins {}
    foreach {match direction name} [regexp -all -inline {(input|output)[^,]*\m(\w+)\s*(?:,|$)} $ports] {
        set direction_prefix [string range $direction 0 end-3]
        switch -glob $name {
            aclk { lappend pins [list $name clock_$direction_prefix] }
            aresetn { lappend pins [list $name reset_$direction_prefix] }
            *_tdata { lappend pins [list [string range $name 0 end-6] axis_$direction_prefix] }
            *_tvalid - *_tready - *_tlast - *_tkeep {}
            default { error "port $name belongs to no interface" }
        }
    }
    return $pins
}

define_command get_bd_cells {} {name} { require_member cell $name [dict keys $::cells] }

# Every pin that exists with the present parameters, as a dictionary from its path to its kind.
proc list_pins {} {
    set pins {}
    dict for {cell description} $::cells {
        set parameters [dict get $description parameters]
        foreach pin [dict get $description pins] {
            lassign $pin name kind condition
            if {$condition eq "" || [dict with parameters [list expr $condition]]} {
                dict set pins $cell/$name $kind
            }
        }
    }
    return $pins
}

proc find_pin {path args} { require_member pin $path [dict keys [dict filter [list_pins] value {*}$args]] }
define_command get_bd_pins {} {path} { find_pin $path clock_* reset_* }
define_command get_bd_intf_pins {} {path} { find_pin $path axi* }
define_command get_bd_addr_spaces {} {path} { find_pin $path space }
define_command get_bd_addr_segs {} {path} { find_pin $path segment }

proc record_connection {from to} {
    set kinds [list [dict get [list_pins] $from] [dict get [list_pins] $to]]
    assert {[regexp {^(\w+)_out \1_in$} $kinds]} "cannot connect $from to $to ($kinds)"
    assert {![dict exists $::drivers $to]} "$to has two drivers"
    dict set ::drivers $to $from
}
define_command connect_bd_net {} {from to} { record_connection $from $to }
define_command connect_bd_intf_net {} {from to} { record_connection $from $to }

define_command apply_bd_automation {-rule 1 -config 1} {cell} {
    set core [lindex [split [dict get $::cells $cell vlnv] :] 2]
    require_member rule [dict get $option -rule] xilinx.com:bd_rule:$core
    dict for {name value} [dict get $option -config] {
        require_member setting $name {make_external Master Slave apply_board_preset}
        assert {$name ne "apply_board_preset" || [dict get $::properties project,board_part] ne ""} "no board is set"
    }
}

define_command assign_bd_address {-offset 1 -range 1 -target_address_space 1 -force 0} {segment} {
    assert {[dict get $option -offset] % [dict get $option -range] == 0} "$segment is not aligned to its range"
    dict set ::addresses [dict get $option -target_address_space] \
        [list $segment [dict get $option -offset] [dict get $option -range]]
}

define_command validate_bd_design {} {} {
    dict for {pin kind} [list_pins] {
        switch -glob $kind {
            *_in { assert {[dict exists $::drivers $pin]} "$pin is not connected" }
            axi*_out { assert {[llength [lsearch -all [dict values $::drivers] $pin]] == 1} "$pin needs one slave" }
            space { assert {[dict exists $::addresses $pin]} "$pin has no address" }
        }
    }
    record_step validate_bd_design
}

define_command save_bd_design {} {} {
    set lines [list "part\t$::part"]
    dict for {cell description} $::cells {
        lappend lines "vlnv $cell\t[dict get $description vlnv]"
        dict for {name value} [dict get $description parameters] { lappend lines "parameter $cell/$name\t$value" }
    }
    dict for {to from} $::drivers { lappend lines "driver $to\t$from" }
    dict for {space mapping} $::addresses { lappend lines "address $space\t$mapping" }
    write_text design.tsv [join $lines \n]
}

# Implementation

define_command generate_target {} {targets file} {
    require_step validate_bd_design
    require_member target $targets all
    write_text $::project.gen/sources_1/bd/$::design/hw_handoff/$::design.hwh <EDKSYSTEM/>
}
define_command make_wrapper {-files 1 -top 0} {} {
    set path $::project.gen/sources_1/bd/$::design/hdl/${::design}_wrapper.v
    write_text $path ""
    return $path
}
define_command launch_runs {-to_step 1 -jobs 1} {run} {
    get_runs $run
    require_member step [dict get $option -to_step] write_bitstream
    set top [require_member top [dict get $::properties fileset,top] ${::design}_wrapper]
    assert {[lsearch $::sources */$top.v] >= 0} "$top is not in the project"
    write_text $::project.runs/$run/$top.bit "no bitstream: made by a stub in process [pid]"
    record_step launch_runs
}
define_command wait_on_run {} {run} { get_runs $run; require_step launch_runs; record_step wait_on_run }
define_command open_run {} {run} { get_runs $run; require_step wait_on_run; record_step open_run }
foreach report {report_utilization report_timing_summary report_power} {
    define_command $report {-file 1} {} {
        require_step open_run
        assert {[file isdirectory [file dirname [dict get $option -file]]]} "no directory for the report"
        write_text [dict get $option -file] "no report: made by a stub"
    }
}
define_command get_timing_paths {-setup 0 -hold 0 -max_paths 1} {} {
    require_step open_run
    if {[get_outcome CONSTRAINED 1]} {
        return [expr {[dict exists $option -hold] ? "hold_path" : "setup_path"}]
    }
}

define_command main {-mode 1 -source 1 -nojournal 0 -notrace 0} {} {
    require_member mode [dict get $option -mode] batch
    uplevel #0 [list source [dict get $option -source]]
}
main {*}$argv
