// Usage: client|unity URL OPTIONS KEY. Reads frames, and changes of options, from its input.
using System;
using System.Globalization;
using System.Linq;
using System.Reflection;
using System.Threading;
using Handcue;
using UnityEngine;

CultureInfo.CurrentCulture = new CultureInfo("") { NumberFormat = { NumberDecimalSeparator = "," } };
var component = new HandcueXRHands { url = args[1], options = args[2], key = args[3] };
void Call(string name) =>
    typeof(HandcueXRHands).GetMethod(name, BindingFlags.NonPublic | BindingFlags.Instance).Invoke(component, null);
Vector3 Point(Json xyz) => xyz.IsNull ? null : new((float)xyz[0].Number, (float)xyz[1].Number, (float)xyz[2].Number);

var isUnity = args[0] == "unity";
if (isUnity) Call("OnEnable");
using var client = isUnity ? component.Client : new HandcueClient(args[1], args[2], args[3]);
void Print()
{
    while (!isUnity && client.TryReceive(out var message)) Console.WriteLine(message);
}
void AwaitReady(bool isReady)
{
    while (client.IsReady != isReady && client.Refusal == null) Thread.Sleep(2);
}

AwaitReady(true);
while (Console.ReadLine() is string text)
{
    var line = Json.Parse(text);
    if (line.Text == "await a new connection")
    {
        AwaitReady(false);
        AwaitReady(true);
    }
    else if (line["t"].IsNull) client.Configure(text);
    else if (isUnity)
    {
        Time.unscaledTimeAsDouble = line["t"].Number / 1000;
        Camera.main.transform = new(Point(line["head"]), new(0, (float)line["yaw"].Number, 0));
        SubsystemManager.Hands.rightHand = new(line["joints"].Items.Select(Point).ToArray());
        Call("Update");
    }
    else
    {
        var joints = line["hands"].Items.Select(x => x["joints"].Items.SelectMany(xyz => xyz.Items));
        var hands = joints.Select(values => new Hand(Side.Right, values.Select(x => (float)x.Number).ToArray(), 7));
        client.Send(line["t"].Number, hands.ToArray());
    }
    Print();
}
await client.EndAsync();
if (isUnity) Call("Update");
Print();
Console.Error.Write(client.Refusal);
return client.Refusal == null ? 0 : 1;
