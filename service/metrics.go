package service

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tines/tines/client"
	"github.com/tines/tines/robot"
)

// metricsState is where the Prometheus endpoint listens, or why it cannot.
type metricsState struct {
	addr    string
	problem *client.Problem
}

// MetricsAddr returns where the Prometheus endpoint listens, or "" while it does not.
func (s *Service) MetricsAddr() string { return s.metrics.Load().addr }

// serveMetrics starts the endpoint, now or once its address is to be had.
func (s *Service) serveMetrics() {
	s.metrics.Store(&metricsState{})
	if s.cfg.MetricsListen == "" || s.tryMetrics() {
		return
	}
	s.tasks.Go(func() {
		for started := false; !started; started = s.tryMetrics() {
			select {
			case <-time.After(time.Second):
			case <-s.ctx.Done():
				return
			}
		}
	})
}

func (s *Service) metricsProblems() []client.Problem {
	if state := s.metrics.Load(); state != nil && state.problem != nil {
		return []client.Problem{*state.problem}
	}
	return nil
}

func (s *Service) tryMetrics() bool {
	host, port, _ := net.SplitHostPort(s.cfg.MetricsListen)
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		s.metrics.Store(&metricsState{problem: &client.Problem{
			Code: "no_metrics", Text: "metrics are not served: " + err.Error(),
			Next: `bring up the address, free the port, or correct "metrics_listen"; the service keeps trying`,
		}})
		return false
	}
	s.metrics.Store(&metricsState{addr: listener.Addr().String()})
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{s}, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	server := &http.Server{Handler: routes, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second}
	s.tasks.Go(func() { _ = server.Serve(listener) })
	s.tasks.Go(func() {
		<-s.ctx.Done()
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			server.Close()
		}
	})
	return true
}

// collector presents a status as metrics.
type collector struct{ s *Service }

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	emitter := func(kind prometheus.ValueType) func(string, string, float64, prometheus.Labels) {
		return func(name, help string, value float64, labels prometheus.Labels) {
			if m, err := prometheus.NewConstMetric(prometheus.NewDesc("tines_"+name, help, nil, labels), kind, value); err == nil {
				out <- m
			}
		}
	}
	gauge, counter := emitter(prometheus.GaugeValue), emitter(prometheus.CounterValue)
	st := c.s.status()

	gauge("info", "This node.", 1, prometheus.Labels{"id": st.ID.String(), "name": st.Name, "version": st.Version})
	gauge("boots", "Times that the log has been opened.", float64(st.Boots), nil)
	gauge("facts", "Facts held.", float64(st.Stored), nil)
	gauge("max_facts", "The bound on facts held.", float64(st.Store.MaxFacts), nil)
	gauge("max_bytes", "The bound on the bytes of facts held.", float64(st.Store.MaxBytes), nil)
	gauge("log_bytes", "Size of the log.", float64(st.Store.FileBytes), nil)
	counter("log_written_bytes_total", "Bytes written to the log.", float64(st.Store.BytesWritten), nil)
	counter("log_syncs_total", "Syncs of the log.", float64(st.Store.Syncs), nil)
	counter("facts_trimmed_total", "Facts trimmed by a rule or the bound.", float64(st.Store.Trimmed), nil)
	counter("facts_refused_total", "Facts refused for want of room.", float64(st.Store.Refused), nil)
	counter("facts_stored_total", "Facts stored.", float64(st.Traffic.FactsStored), nil)
	counter("frames_sent_total", "Frames sent.", float64(st.Traffic.FramesSent), nil)
	counter("frames_received_total", "Frames received.", float64(st.Traffic.FramesReceived), nil)
	counter("sent_bytes_total", "Bytes of frames sent.", float64(st.Traffic.BytesSent), nil)
	for cause, n := range st.Drops {
		counter("frames_dropped_total", "Frames that could not be used.", float64(n), prometheus.Labels{"cause": cause})
	}
	for _, state := range robot.MailStates() {
		gauge("mail", "Messages held.", float64(st.Mail[state]), prometheus.Labels{"state": string(state)})
	}
	for _, l := range st.Links {
		gauge("link_peers", "Peers in range.", float64(l.Peers), prometheus.Labels{"link": l.Name})
	}
	problems := map[string]float64{}
	for _, p := range st.AllProblems() {
		problems[p.Code]++
	}
	for code, n := range problems {
		gauge("problems", "Problems that need an operator.", n, prometheus.Labels{"code": code})
	}
	for _, r := range st.Robots {
		labels := prometheus.Labels{"id": r.ID.String(), "name": r.Name}
		if r.Heard != nil {
			gauge("robot_heard_age_seconds", "Age of a robot's youngest fact.", float64(r.Heard.MS)/1000, labels)
		}
		if r.Met != nil {
			gauge("robot_met_age_seconds", "Time since a robot was in range.", float64(r.Met.MS)/1000, labels)
		}
	}
}
