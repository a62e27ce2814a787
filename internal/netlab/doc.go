// Package netlab builds networks for tests out of Linux network namespaces. Nothing
// sent in one can leave it, and it ends with the test.
//
//	router := netlab.NewRouter(t)
//	robot, office := router.Attach(), router.Attach()
//	router.TC("qdisc add dev %s root tbf rate 1mbit burst 3k limit 20k", office.Port)
//	router.Filter("forward", "ip protocol icmp drop")
//	office.Do(func() { daemon = fleet.Start(1, link) }) // a daemontest.Fleet
package netlab
