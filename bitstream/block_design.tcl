# The block design: processor, DMA and engine on one clock. Names and widths come from settings.tcl,
# which build.py writes from pulsegate.engine.backends.pynq.design.
#
#   processor --control_bus--> DMA's registers
#   memory <--memory_bus-- DMA --requests--> engine --replies--> DMA

proc configure_cell {cell settings} {
    set properties {}
    dict for {name value} $settings {
        lappend properties CONFIG.$name $value
    }
    set_property -dict $properties [get_bd_cells $cell]
}

proc add_ip {cell vlnv settings} {
    create_bd_cell -type ip -vlnv $vlnv $cell
    if {[dict size $settings]} {
        configure_cell $cell $settings
    }
}

proc connect_pins {driver args} {
    foreach pin $args {
        connect_bd_net [get_bd_pins $driver] [get_bd_pins $pin]
    }
}

proc connect_interfaces {master slave} {
    connect_bd_intf_net [get_bd_intf_pins $master] [get_bd_intf_pins $slave]
}

proc map_address {space segment offset range} {
    assign_bd_address -offset $offset -range $range \
        -target_address_space [get_bd_addr_spaces $space] [get_bd_addr_segs $segment] -force
}

# Each set_up_* configures one processor family, and returns the pin names that differ between the families.

# No board files are needed: the boot image, not the overlay, sets up the processor's memory and pins.
proc set_up_processing_system7 {cell} {
    apply_bd_automation -rule xilinx.com:bd_rule:processing_system7 \
        -config {make_external "FIXED_IO, DDR" Master "Disable" Slave "Disable"} [get_bd_cells $cell]
    # The boot image leaves the HP ports 64 bits wide, and pynq does not change that on this family.
    configure_cell $cell [list PCW_USE_M_AXI_GP0 1 PCW_USE_S_AXI_HP0 1 PCW_S_AXI_HP0_DATA_WIDTH 64 \
        PCW_FPGA0_PERIPHERAL_FREQMHZ $::clock_mhz]
    return {
        clock FCLK_CLK0  reset FCLK_RESET0_N  control_clock M_AXI_GP0_ACLK
        memory_port S_AXI_HP0  memory_clock S_AXI_HP0_ACLK
        memory_segment S_AXI_HP0/HP0_DDR_LOWOCM  memory_range 0x20000000
    }
}

proc set_up_zynq_ultra_ps_e {cell} {
    apply_bd_automation -rule xilinx.com:bd_rule:zynq_ultra_ps_e -config {apply_board_preset "1"} [get_bd_cells $cell]
    configure_cell $cell [list PSU__USE__M_AXI_GP0 1 PSU__USE__M_AXI_GP1 0 PSU__USE__M_AXI_GP2 0 PSU__USE__S_AXI_GP2 1 \
        PSU__CRL_APB__PL0_REF_CTRL__FREQMHZ $::clock_mhz]
    return {
        clock pl_clk0  reset pl_resetn0  control_clock maxihpm0_fpd_aclk
        memory_port S_AXI_HP0_FPD  memory_clock saxihp0_fpd_aclk
        memory_segment SAXIGP2/HP0_DDR_LOW  memory_range 0x80000000
    }
}

# Each add_*_engine adds the engine from one source, and returns its clock and reset pins.

proc add_verilog_engine {cell} {
    add_files -norecurse $::engine_module.v
    update_compile_order -fileset sources_1
    create_bd_cell -type module -reference $::engine_module $cell
    return {aclk aresetn}
}

proc add_vitis_engine {cell} {
    set_property ip_repo_paths [list [file normalize hls/solution/impl/ip]] [current_project]
    update_ip_catalog
    add_ip $cell xilinx.com:hls:${::engine_module}:1.0 {}
    return {ap_clk ap_rst_n}
}

proc create_design {} {
    set zynq $::processor_cell
    set dma $::dma_cell
    set engine $::engine_cell

    create_bd_design $::design_name
    add_ip $zynq $::processor_vlnv {}
    set pins [set_up_$::processor_core $zynq]
    lassign [add_${::engine_source}_engine $engine] engine_clock engine_reset
    # Vivado derives these two widths by itself unless they are marked VALUE_SRC USER.
    add_ip $dma $::dma_vlnv {c_m_axi_s2mm_data_width.VALUE_SRC USER c_s_axis_s2mm_tdata_width.VALUE_SRC USER}
    configure_cell $dma $::dma_parameters
    add_ip resets xilinx.com:ip:proc_sys_reset:5.0 {}
    add_ip control_bus xilinx.com:ip:axi_interconnect:2.1 {NUM_SI 1 NUM_MI 1}
    add_ip memory_bus xilinx.com:ip:axi_interconnect:2.1 {NUM_SI 2 NUM_MI 1}

    connect_interfaces $zynq/$::control_port control_bus/S00_AXI
    connect_interfaces control_bus/M00_AXI $dma/S_AXI_LITE
    connect_interfaces $dma/M_AXI_MM2S memory_bus/S00_AXI
    connect_interfaces $dma/M_AXI_S2MM memory_bus/S01_AXI
    connect_interfaces memory_bus/M00_AXI $zynq/[dict get $pins memory_port]
    connect_interfaces $dma/M_AXIS_MM2S $engine/s_axis
    connect_interfaces $engine/m_axis $dma/S_AXIS_S2MM

    connect_pins $zynq/[dict get $pins clock] \
        $zynq/[dict get $pins control_clock] $zynq/[dict get $pins memory_clock] resets/slowest_sync_clk \
        control_bus/ACLK control_bus/S00_ACLK control_bus/M00_ACLK \
        memory_bus/ACLK memory_bus/S00_ACLK memory_bus/S01_ACLK memory_bus/M00_ACLK \
        $dma/s_axi_lite_aclk $dma/m_axi_mm2s_aclk $dma/m_axi_s2mm_aclk $engine/$engine_clock
    connect_pins $zynq/[dict get $pins reset] resets/ext_reset_in
    connect_pins resets/interconnect_aresetn control_bus/ARESETN memory_bus/ARESETN
    connect_pins resets/peripheral_aresetn $dma/axi_resetn control_bus/S00_ARESETN control_bus/M00_ARESETN \
        memory_bus/S00_ARESETN memory_bus/S01_ARESETN memory_bus/M00_ARESETN
    # The DMA's soft reset then clears the engine too, so the driver recovers without programming the FPGA again.
    connect_pins $dma/mm2s_prmry_reset_out_n $engine/$engine_reset

    map_address $zynq/Data $dma/S_AXI_LITE/Reg $::dma_address $::dma_address_range
    foreach space {Data_MM2S Data_S2MM} {
        map_address $dma/$space $zynq/[dict get $pins memory_segment] 0x00000000 [dict get $pins memory_range]
    }

    validate_bd_design
    save_bd_design
}
