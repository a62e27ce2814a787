/* Far more than the budget, so that an overrun is measured and not just a crash. */
MEMORY
{
    FLASH_TEXT (rw) : ORIGIN = 0x00000000, LENGTH = 1M
    RAM (xrw)       : ORIGIN = 0x21000000, LENGTH = 16M
}

_stack_size = 16K;
_stack_bottom = ORIGIN(RAM);

INCLUDE "targets/arm.ld"

/* libgcc's division names the C++ unwinder, which nothing calls. */
__aeabi_unwind_cpp_pr0 = 0;

/* For a program that does not import machine. */
PROVIDE(UART0RX_Handler = HardFault_Handler);
