// Package bootclock reads Linux's clock that counts from the machine's boot and through a suspend.
package bootclock
