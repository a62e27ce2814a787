package ble

import (
	"errors"
	"os"

	"github.com/godbus/dbus/v5"
	"golang.org/x/sys/unix"

	"github.com/tines/tines/transport"
)

// fault is an error that has a name and a cure.
type fault transport.Problem

func (f *fault) Error() string { return f.Text }

const recovers = "; the link recovers by itself"

var (
	errNoBus        = &fault{"no_dbus", "the system's D-Bus is not reachable", "run `systemctl start dbus`" + recovers}
	errNoDaemon     = &fault{"no_bluetoothd", "bluetoothd is not running", "install bluez and run `systemctl start bluetooth`" + recovers}
	errNoAdapter    = &fault{"no_adapter", "no such Bluetooth LE adapter", `plug one in, or correct "adapter"` + recovers}
	errAdapterOff   = &fault{"adapter_off", "the Bluetooth adapter is off", "run `rfkill unblock bluetooth` and `bluetoothctl power on`" + recovers}
	errNotScanning  = &fault{"scan_stopped", "scanning has stopped", "the link is restarting it; if this stays, run `systemctl restart bluetooth`"}
	errNotAdvertise = &fault{"not_advertising", "the node is not being advertised", "the link is retrying; if this stays, see `journalctl -u bluetooth`"}
	errNotListening = &fault{"not_listening", "cannot listen on PSM 141", "stop any other tines on this adapter" + recovers}
	errNoPermission = &fault{"no_permission", "not allowed to use Bluetooth",
		"add the service's user to the bluetooth group, allow AF_BLUETOOTH in any sandbox, and restart it"}
)

// diagnose names the reason that a session ended.
func diagnose(err error) transport.Problem {
	named, ok := errors.AsType[*fault](err)
	refusal, _ := errors.AsType[dbus.Error](err)
	switch {
	case refusal.Name == "org.freedesktop.DBus.Error.AccessDenied", refusal.Name == "org.bluez.Error.NotAuthorized",
		errors.Is(err, os.ErrPermission), errors.Is(err, unix.EAFNOSUPPORT):
		named = errNoPermission
	case refusal.Name == "org.freedesktop.DBus.Error.ServiceUnknown", refusal.Name == "org.freedesktop.DBus.Error.NameHasNoOwner",
		refusal.Name == "org.freedesktop.DBus.Error.NoReply":
		named = errNoDaemon
	case refusal.Name == "org.bluez.Error.NotReady":
		named = errAdapterOff
	case !ok:
		named = errNoBus
	}
	problem := transport.Problem(*named)
	if cause, ok := errors.AsType[caused](err); ok {
		problem.Text += ": " + cause.cause.Error()
	}
	return problem
}

// caused is a fault with the error behind it.
type caused struct {
	*fault
	cause error
}

func (c caused) Unwrap() []error { return []error{c.fault, c.cause} }

// because returns nil if there is no cause.
func (f *fault) because(cause error) error {
	if cause == nil {
		return nil
	}
	return caused{f, cause}
}
