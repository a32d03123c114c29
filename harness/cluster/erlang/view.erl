% the node's view of its cluster
true = rabbit:is_running(),
Text = fun(Term) -> iolist_to_binary(io_lib:format("~0p", [Term])) end,
VHosts = rabbit_vhost:list_names(),
{Members, Running} = case erlang:function_exported(rabbit_nodes, list_members, 0) of
    true -> {rabbit_nodes:list_members(), rabbit_nodes:list_running()};
    false -> {rabbit_nodes:all(), rabbit_nodes:all_running()} % before 3.12
end,
#{version => list_to_binary(rabbit_misc:version()),
  members => Members,
  running => Running,
  partitioned => [Peer || erlang:function_exported(rabbit_node_monitor, partitions, 0), Peer <- rabbit_node_monitor:partitions()], % until 4.2
  alarms => [Text(Alarm) || {Alarm, _} <- rabbit_alarm:get_alarms()],
  maintenance => rabbit_maintenance:is_being_drained_local_read(node()),
  vhosts => VHosts,
  stoppedVHosts => [VHost || VHost <- VHosts, not rabbit_vhost_sup_sup:is_vhost_alive(VHost)],
  connections => length(rabbit_networking:local_connections())}
