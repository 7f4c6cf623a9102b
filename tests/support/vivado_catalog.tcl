# The IP that the stub for Vivado knows: parameters with their defaults, and pins.
# A pin is {name kind ?condition?}, and exists only while the condition holds for the cell's parameters.
# test_bitstream.py checks these names against .hwh files that the real Vivado wrote.

set catalog {
    xilinx.com:ip:processing_system7:5.5 {
        parameters {PCW_USE_M_AXI_GP0 1 PCW_USE_S_AXI_HP0 0 PCW_S_AXI_HP0_DATA_WIDTH 64 PCW_FPGA0_PERIPHERAL_FREQMHZ 50}
        pins {
            {FCLK_CLK0 clock_out} {FCLK_RESET0_N reset_out}
            {M_AXI_GP0 aximm_out {$PCW_USE_M_AXI_GP0}} {M_AXI_GP0_ACLK clock_in {$PCW_USE_M_AXI_GP0}}
            {S_AXI_HP0 aximm_in {$PCW_USE_S_AXI_HP0}} {S_AXI_HP0_ACLK clock_in {$PCW_USE_S_AXI_HP0}}
            {Data space} {S_AXI_HP0/HP0_DDR_LOWOCM segment {$PCW_USE_S_AXI_HP0}}
        }
    }
    xilinx.com:ip:zynq_ultra_ps_e:3.5 {
        parameters {
            PSU__USE__M_AXI_GP0 1 PSU__USE__M_AXI_GP1 1 PSU__USE__M_AXI_GP2 1 PSU__USE__S_AXI_GP2 0
            PSU__CRL_APB__PL0_REF_CTRL__FREQMHZ 100
        }
        pins {
            {pl_clk0 clock_out} {pl_resetn0 reset_out}
            {M_AXI_HPM0_FPD aximm_out {$PSU__USE__M_AXI_GP0}} {maxihpm0_fpd_aclk clock_in {$PSU__USE__M_AXI_GP0}}
            {M_AXI_HPM1_FPD aximm_out {$PSU__USE__M_AXI_GP1}} {maxihpm1_fpd_aclk clock_in {$PSU__USE__M_AXI_GP1}}
            {M_AXI_HPM0_LPD aximm_out {$PSU__USE__M_AXI_GP2}} {maxihpm0_lpd_aclk clock_in {$PSU__USE__M_AXI_GP2}}
            {S_AXI_HP0_FPD aximm_in {$PSU__USE__S_AXI_GP2}} {saxihp0_fpd_aclk clock_in {$PSU__USE__S_AXI_GP2}}
            {Data space} {SAXIGP2/HP0_DDR_LOW segment {$PSU__USE__S_AXI_GP2}}
        }
    }
    xilinx.com:ip:axi_dma:7.1 {
        parameters {
            c_include_sg 1 c_micro_dma 0 c_include_mm2s 1 c_include_s2mm 1 c_addr_width 32 c_sg_length_width 14
            c_m_axi_mm2s_data_width 32 c_m_axis_mm2s_tdata_width 32 c_mm2s_burst_size 16
            c_m_axi_s2mm_data_width 32 c_s_axis_s2mm_tdata_width 32 c_s2mm_burst_size 16
        }
        pins {
            {s_axi_lite_aclk clock_in} {m_axi_mm2s_aclk clock_in} {m_axi_s2mm_aclk clock_in}
            {axi_resetn reset_in} {mm2s_prmry_reset_out_n reset_out}
            {S_AXI_LITE aximm_in} {M_AXI_MM2S aximm_out} {M_AXI_S2MM aximm_out}
            {M_AXIS_MM2S axis_out} {S_AXIS_S2MM axis_in}
            {M_AXI_SG aximm_out {$c_include_sg}} {m_axi_sg_aclk clock_in {$c_include_sg}}
            {Data_MM2S space} {Data_S2MM space} {S_AXI_LITE/Reg segment}
        }
    }
    xilinx.com:ip:proc_sys_reset:5.0 {
        parameters {}
        pins {
            {slowest_sync_clk clock_in} {ext_reset_in reset_in}
            {interconnect_aresetn reset_out} {peripheral_aresetn reset_out}
        }
    }
    xilinx.com:ip:axi_interconnect:2.1 {
        parameters {NUM_SI 1 NUM_MI 2}
        pins {
            {ACLK clock_in} {ARESETN reset_in}
            {S00_AXI aximm_in} {S00_ACLK clock_in} {S00_ARESETN reset_in}
            {M00_AXI aximm_out} {M00_ACLK clock_in} {M00_ARESETN reset_in}
            {S01_AXI aximm_in {$NUM_SI > 1}} {S01_ACLK clock_in {$NUM_SI > 1}} {S01_ARESETN reset_in {$NUM_SI > 1}}
            {M01_AXI aximm_out {$NUM_MI > 1}} {M01_ACLK clock_in {$NUM_MI > 1}} {M01_ARESETN reset_in {$NUM_MI > 1}}
        }
    }
}
