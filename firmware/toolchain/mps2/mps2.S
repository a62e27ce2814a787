// The vector table. Every fault escalates to HardFault, as none is enabled.
.section .isr_vector, "a", %progbits
    .long _stack_top, Reset_Handler, HardFault_Handler, HardFault_Handler
    .fill 11, 4, 0
    .long SysTick_Handler
    .long UART0RX_Handler
