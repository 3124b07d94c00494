//! A subscriber whose address changes: the real kernel, in network namespaces of the test's own.

use std::{process::Command, sync::mpsc, thread, time::Instant};

use nix::{
    sched::{CloneFlags, unshare},
    unistd::{Pid, gettid},
};
use umfeld_tests::{Hub, Sandbox, eventually, json, json_lines, package::output_of};

/// Moves the calling thread, and all that it starts, to an empty network.
fn enter_namespace() -> Pid {
    unshare(CloneFlags::CLONE_NEWNET).unwrap();
    ip(gettid(), &["link set lo up"]);
    gettid()
}

fn ip(namespace: Pid, commands: &[&str]) {
    for command in commands {
        output_of(Command::new("nsenter").args(["-n", "-t", &namespace.to_string(), "ip"]).args(command.split(' ')));
    }
}

#[test]
#[ignore = "needs root and iproute2"]
fn a_subscriber_whose_address_vanishes_carries_on_from_another_without_a_gap() {
    let server = enter_namespace();
    ip(server, &["address add 192.0.2.1/32 dev lo"]);
    let hub = Hub::at("192.0.2.1:7878", "");
    let sandbox = Sandbox::without_config();
    sandbox.write("token", hub.token(json!({"name": "rover"})));
    let access = format!("--hub {} --pin {} --token-file token", hub.url, hub.pin.as_ref().unwrap());

    // Its thread holds the namespace until the test ends.
    let ((ask, asked), (tell, told)) = (mpsc::channel::<()>(), mpsc::channel());
    thread::spawn(move || {
        tell.send(enter_namespace()).unwrap();
        _ = asked.recv();
    });
    let (rover, _held) = (told.recv().unwrap(), ask);
    let join = |net: u8| {
        let cable = format!("link add net{net} type veth peer name net{net} netns {rover}");
        let up = format!("link set net{net} up");
        ip(server, &[&cable, &format!("address add 10.{net}.0.1/24 dev net{net}"), &up]);
        let route = format!("route add default via 10.{net}.0.1");
        ip(rover, &[&format!("address add 10.{net}.0.2/24 dev net{net}"), &up, &route]);
    };
    join(1);
    let subscribers = ["keep", "discard"].map(|offline| {
        let arguments = format!("subscribe t --offline {offline} --heartbeat 3s --count 90 {access}");
        let mut command = Command::new("nsenter");
        command.args(["-n", "-t", &rover.to_string()]).arg(umfeld_tests::program()).args(arguments.split(' '));
        sandbox.spawn(command.current_dir(sandbox.path("")).env_remove("UMFELD_TOKEN"))
    });
    subscribers.iter().for_each(|subscriber| subscriber.await_message("listening to"));

    let publish = |from: u64| (from..from + 15).for_each(|n| hub.publish("t", json!({"n": n})));
    let await_lines = |count| {
        eventually("the lines", || subscribers.iter().all(|it| it.stdout().lines().count() >= count).then_some(()))
    };
    publish(0);
    await_lines(15);
    for (net, from) in [(1, 15), (2, 45)] {
        // The first move comes before any heartbeat. At the second, the heartbeats' own connection dies too.
        let are_confirmed = || hub.get("/v1/subscriptions").as_array().unwrap().iter().all(|it| it["stored"] == 0);
        eventually("heartbeats", || (net == 1 || are_confirmed()).then_some(()));
        let moved = Instant::now();
        // With the cable gone, no FIN or reset can tell either end.
        ip(rover, &[&format!("link delete net{net}")]);
        publish(from);
        assert!(subscribers.iter().all(|it| it.stdout().lines().count() == from as usize));
        join(net + 1);
        publish(from + 15);
        await_lines(from as usize + 30);
        assert!(moved.elapsed().as_secs() < 15, "it waited for TCP to give up");
    }
    publish(75);
    for subscriber in subscribers {
        let ran = subscriber.wait().ok();
        let numbers = json_lines(&ran.stdout).into_iter().map(|line| line["properties"]["n"].as_u64().unwrap());
        assert_eq!(Vec::from_iter(numbers), Vec::from_iter(0..90), "{}", ran.stderr);
        assert!(ran.stderr.matches("listening to").count() >= 3 && !ran.stderr.contains("missed"), "{}", ran.stderr);
    }
    assert_eq!(hub.get("/v1/subscriptions")[0]["client"], "rover");
}
