package main

import (
	"errors"
	"time"

	"github.com/spf13/pflag"
	"github.com/xhit/go-str2duration/v2"
)

// duration is a flag's time.Duration, which may also be given in days and weeks.
type duration time.Duration

func durationVar(flags *pflag.FlagSet, d *time.Duration, name string, value time.Duration, usage string) {
	*d = value
	flags.Var((*duration)(d), name, usage)
}

func (d *duration) Set(text string) error {
	parsed, err := str2duration.ParseDuration(text)
	if err != nil {
		return errors.New("give a time with units, such as 90s, 1h30m or 2d, of under 292 years")
	}
	*d = duration(parsed)
	return nil
}

func (d *duration) String() string {
	if *d == 0 {
		return "0" // which help leaves out
	}
	return str2duration.String(time.Duration(*d))
}

func (*duration) Type() string { return "duration" }
