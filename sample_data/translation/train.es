El caballo chico oye al conejo chico en el parque.
El zorro alto busca al perro alto en el bosque.
El perro saluda al perro en el pueblo.
El zorro chico busca al perro.
El perro negro ve al lobo viejo.
El pato busca al gato alto.
El perro ve al gato en el pueblo.
El oso lento llama al lobo rojo en el camino.
El toro blanco llama al toro viejo en el bosque.
El perro oye al oso.
El pato sigue al toro.
El conejo chico saluda al oso en el bosque.
El lobo ayuda al oso alto en el campo.
El pato busca al lobo chico en el valle.
El zorro busca al perro alto.
El perro cansado ve al caballo rojo.
El zorro ve al caballo.
El lobo busca al caballo lento.
El pato sigue al toro.
El oso lento saluda al conejo negro.
El gato rojo ve al caballo en el camino.
El perro cansado llama al toro negro.
El perro sigue al gato viejo en el valle.
El oso ayuda al caballo en el parque.
El toro rojo sigue al perro cansado en el campo.
El pato cansado ve al conejo rojo.
El pato viejo busca al oso en el campo.
El lobo busca al caballo.
El perro rojo sigue al conejo chico en el camino.
El pato oye al gato en el campo.
El pato busca al lobo cansado en el bosque.
El lobo cansado sigue al pato chico en el pueblo.
El toro blanco busca al conejo cansado en el bosque.
El lobo cansado ve al conejo cansado.
El pato blanco saluda al pato en el camino.
El toro llama al gato.
El gato sigue al gato.
El caballo ayuda al perro.
El perro viejo ayuda al lobo rojo.
El conejo chico llama al oso.
El pato saluda al oso en el camino.
El lobo blanco ve al perro en el campo.
El caballo cansado llama al lobo blanco en el pueblo.
El caballo blanco saluda al caballo.
El conejo sigue al perro en el campo.
El conejo sigue al gato en el bosque.
El oso negro ve al toro.
El gato oye al oso chico en el campo.
El caballo alto sigue al caballo.
El toro busca al lobo en el valle.
El gato ayuda al oso en el bosque.
El oso rojo busca al gato alto en el pueblo.
El lobo sigue al pato viejo.
El oso rojo saluda al gato en el bosque.
El caballo viejo saluda al caballo.
El conejo rojo busca al perro negro.
El toro chico llama al lobo blanco en el campo.
El oso alto ve al pato.
El gato lento ayuda al oso viejo en el pueblo.
El gato chico ve al pato en el bosque.
El perro chico sigue al conejo.
El pato lento ve al caballo blanco en el bosque.
El toro sigue al perro negro en el parque.
El oso lento ve al perro chico.
El gato llama al zorro en el parque.
El perro busca al conejo chico en el valle.
El pato blanco sigue al lobo en el parque.
El toro negro busca al oso en el pueblo.
El toro ve al oso blanco.
El oso rojo busca al pato chico.
El conejo sigue al lobo.
El oso rojo sigue al perro rojo en el pueblo.
El gato lento busca al gato alto.
El toro blanco busca al conejo blanco en el campo.
El conejo viejo llama al zorro en el pueblo.
El lobo saluda al pato.
El caballo chico oye al gato.
El lobo blanco sigue al perro blanco.
El conejo ve al caballo.
El toro busca al conejo en el camino.
El toro cansado busca al toro en el campo.
El lobo saluda al lobo en el parque.
El perro busca al toro alto en el bosque.
El zorro sigue al zorro en el parque.
El zorro rojo busca al toro.
El oso rojo busca al pato en el campo.
El caballo oye al pato.
El perro llama al perro.
El perro ayuda al gato.
El lobo cansado llama al toro en el parque.
El conejo llama al gato.
El pato lento saluda al perro.
El pato ve al toro lento en el pueblo.
El zorro cansado busca al lobo viejo.
El conejo oye al pato.
El lobo ayuda al zorro chico.
El toro blanco saluda al zorro en el camino.
El conejo llama al caballo alto.
El gato viejo ayuda al zorro viejo.
El toro llama al gato.
El zorro blanco ve al perro cansado en el parque.
El perro alto ve al toro cansado en el campo.
El pato lento oye al oso blanco en el camino.
El lobo blanco oye al lobo.
El toro chico sigue al zorro cansado en el parque.
El toro negro saluda al lobo chico en el bosque.
El lobo llama al perro.
El pato sigue al conejo alto.
El pato sigue al oso en el valle.
El lobo cansado busca al zorro alto en el camino.
El conejo ayuda al zorro.
El pato llama al oso chico.
El caballo cansado saluda al conejo viejo en el pueblo.
El pato negro llama al perro.
El zorro chico saluda al oso.
El zorro oye al pato en el campo.
El oso ayuda al conejo viejo.
El pato blanco llama al perro chico en el bosque.
El caballo alto busca al lobo alto en el campo.
El lobo llama al caballo viejo en el parque.
El toro alto busca al caballo alto.
El conejo busca al gato en el camino.
El oso negro oye al pato en el valle.
El gato chico ayuda al oso en el campo.
El caballo saluda al oso alto en el campo.
El gato busca al lobo alto en el parque.
El conejo viejo busca al lobo negro en el pueblo.
El caballo sigue al perro.
El perro chico oye al oso en el parque.
El toro alto ayuda al caballo en el pueblo.
El conejo busca al pato rojo.
El oso ayuda al perro.
El pato alto saluda al pato chico en el valle.
El conejo ayuda al gato.
El caballo saluda al perro.
El zorro saluda al perro.
El pato chico ayuda al perro.
El lobo negro oye al toro en el valle.
El zorro ve al lobo lento.
El conejo ayuda al conejo.
El oso llama al perro viejo.
El oso busca al conejo.
El toro viejo llama al gato blanco.
El zorro oye al conejo en el parque.
El perro busca al gato en el pueblo.
El gato viejo ve al perro lento.
El toro negro ayuda al caballo chico.
El conejo blanco llama al zorro.
El lobo saluda al pato en el pueblo.
El perro llama al caballo.
El zorro ve al caballo rojo.
El pato oye al conejo.
El toro sigue al caballo chico en el parque.
El gato busca al oso viejo en el pueblo.
El caballo oye al pato.
El zorro ayuda al conejo en el parque.
El zorro rojo saluda al lobo en el pueblo.
El pato busca al toro.
El pato alto ayuda al toro cansado en el parque.
El lobo oye al oso negro en el valle.
El toro rojo ve al toro.
El lobo ve al pato lento en el camino.
El lobo saluda al perro en el valle.
El oso llama al oso alto en el parque.
El conejo rojo ve al caballo.
El perro oye al oso rojo.
El caballo chico sigue al perro blanco en el valle.
El gato oye al oso.
El conejo sigue al caballo.
El oso llama al zorro.
El oso llama al lobo en el parque.
El perro llama al caballo.
El oso negro llama al zorro en el campo.
El zorro sigue al gato blanco.
El lobo saluda al oso alto en el pueblo.
El conejo oye al pato en el pueblo.
El perro saluda al zorro en el bosque.
El zorro ayuda al gato viejo.
El toro llama al lobo.
El zorro busca al pato blanco.
El conejo saluda al perro.
El toro viejo ve al caballo en el bosque.
El pato alto oye al zorro en el pueblo.
El perro busca al toro lento.
El zorro ayuda al toro.
El caballo chico oye al conejo chico.
El conejo chico ayuda al pato blanco.
El conejo ve al conejo en el valle.
El pato saluda al pato en el campo.
El gato blanco sigue al gato.
El caballo busca al gato en el camino.
El zorro oye al toro.
El toro ve al perro cansado.
El conejo saluda al conejo blanco.
El toro alto saluda al zorro viejo.
El lobo oye al perro.
El perro busca al pato cansado.
El lobo sigue al oso cansado.
El conejo sigue al zorro.
El zorro sigue al conejo cansado.
El gato rojo sigue al oso lento en el bosque.
El oso alto ayuda al caballo.
El pato sigue al zorro negro.
El caballo llama al conejo chico.
El gato viejo saluda al zorro.
El oso viejo ayuda al pato alto.
El toro blanco busca al lobo negro.
El zorro llama al gato.
El lobo chico busca al toro.
El zorro busca al oso en el bosque.
El gato viejo ayuda al perro lento en el pueblo.
El caballo ayuda al toro lento.
El oso saluda al pato rojo.
El perro chico oye al toro en el parque.
El conejo ayuda al caballo chico.
El conejo alto sigue al pato.
El pato chico ayuda al conejo blanco.
El conejo viejo busca al conejo en el parque.
El toro lento sigue al caballo cansado en el parque.
El perro saluda al caballo lento.
El pato viejo oye al conejo.
El pato alto llama al toro en el pueblo.
El oso lento llama al zorro lento en el valle.
El perro rojo ayuda al conejo.
El perro lento ayuda al oso blanco en el valle.
El toro llama al perro alto.
El pato ayuda al zorro blanco en el valle.
El zorro negro oye al gato en el valle.
El oso rojo saluda al caballo.
El toro llama al pato.
El lobo rojo saluda al toro alto en el campo.
El perro oye al lobo cansado.
El perro oye al conejo cansado.
El conejo cansado busca al caballo en el pueblo.
El pato alto ayuda al lobo en el pueblo.
El toro saluda al lobo blanco en el parque.
El oso lento llama al conejo rojo en el parque.
El caballo negro sigue al lobo en el valle.
El zorro viejo saluda al lobo blanco en el camino.
El perro saluda al gato alto.
El toro rojo saluda al oso viejo.
El conejo ayuda al toro en el parque.
El toro chico ayuda al pato en el campo.
El caballo ayuda al oso.
El oso rojo ve al oso blanco en el bosque.
El perro busca al lobo en el pueblo.
El gato negro llama al gato blanco.
El oso viejo oye al toro en el parque.
El zorro ve al toro negro en el valle.
El zorro blanco oye al perro cansado.
El conejo ayuda al toro negro.
El zorro viejo busca al gato viejo en el parque.
El pato saluda al toro negro en el parque.
El toro lento oye al toro viejo.
El oso lento ve al caballo.
El zorro chico ayuda al zorro negro.
El conejo llama al caballo chico en el bosque.
El gato saluda al lobo.
El lobo blanco llama al lobo negro en el pueblo.
El oso negro busca al zorro viejo en el camino.
El pato blanco llama al toro en el parque.
El caballo rojo ve al toro lento en el campo.
El conejo busca al lobo en el camino.
El lobo ve al lobo rojo.
El zorro sigue al lobo lento.
El toro rojo sigue al caballo negro.
El zorro ve al lobo en el parque.
El pato lento oye al perro en el parque.
El oso saluda al oso en el bosque.
El zorro ayuda al caballo.
El toro oye al conejo cansado.
El oso busca al lobo negro.
El conejo oye al lobo.
El zorro busca al oso viejo.
El perro cansado ayuda al conejo negro en el valle.
El gato sigue al pato.
El lobo ayuda al zorro blanco en el camino.
El gato llama al pato.
El toro llama al zorro rojo en el parque.
El zorro negro sigue al oso.
El zorro viejo oye al conejo.
El oso ayuda al lobo rojo en el pueblo.
El gato rojo busca al zorro.
El perro oye al toro en el camino.
El oso saluda al perro negro.
El pato viejo oye al perro alto en el pueblo.
El oso llama al perro viejo.
El perro ayuda al pato alto.
El lobo busca al zorro blanco en el parque.
El perro saluda al lobo.
El oso rojo busca al lobo rojo.
El oso ve al conejo lento.
El gato oye al gato cansado.
El toro blanco busca al pato blanco en el pueblo.
El conejo ve al oso lento.
El perro llama al pato.
El zorro busca al toro.
El zorro alto ve al gato en el parque.
El lobo sigue al caballo rojo en el pueblo.
El lobo blanco saluda al gato blanco en el campo.
El lobo llama al gato en el parque.
El zorro busca al gato viejo en el valle.
El oso viejo sigue al lobo en el valle.
El caballo oye al lobo negro en el camino.
El conejo rojo oye al zorro lento.
El pato sigue al caballo lento.
El conejo sigue al caballo.
El perro lento busca al lobo.
El caballo rojo sigue al gato chico.
El toro rojo llama al oso cansado.
El caballo oye al conejo cansado.
El conejo busca al conejo rojo en el campo.
El toro ve al caballo.
El gato lento oye al lobo en el valle.
El pato ayuda al zorro negro.
El perro busca al toro.
El toro saluda al gato alto.
El conejo cansado busca al oso.
El caballo alto llama al perro lento en el bosque.
El oso lento busca al conejo.
El lobo llama al caballo en el bosque.
El oso oye al caballo cansado en el parque.
El perro ayuda al lobo.
El lobo sigue al pato viejo en el valle.
El lobo llama al caballo blanco.
El conejo saluda al toro rojo.
El gato ayuda al conejo cansado.
El lobo chico saluda al pato en el campo.
El zorro sigue al perro viejo.
El conejo viejo sigue al caballo en el parque.
El toro sigue al toro.
El toro ayuda al oso chico en el pueblo.
El zorro busca al lobo en el bosque.
El zorro busca al caballo.
El oso saluda al oso.
El oso rojo sigue al caballo en el camino.
El perro negro ve al toro negro.
El lobo lento ve al toro.
El conejo ayuda al oso.
El gato blanco busca al caballo viejo.
El perro cansado saluda al pato lento en el bosque.
El oso lento oye al gato en el parque.
El lobo rojo ve al caballo.
El caballo chico busca al pato.
El toro sigue al lobo.
El gato saluda al lobo blanco en el pueblo.
El conejo viejo saluda al toro blanco.
El oso busca al gato viejo en el parque.
El lobo alto ayuda al conejo chico.
El zorro llama al perro en el valle.
El zorro cansado ve al caballo alto en el valle.
El oso lento ve al toro en el pueblo.
El lobo viejo ayuda al gato chico.
El lobo ve al zorro rojo.
El caballo negro ayuda al caballo cansado.
El pato blanco busca al gato en el bosque.
El zorro llama al zorro.
El caballo rojo ve al pato chico en el parque.
El lobo negro ve al toro rojo.
El caballo negro oye al conejo.
El pato ve al gato alto en el pueblo.
El oso oye al perro en el bosque.
El pato blanco ve al perro en el pueblo.
El lobo viejo oye al conejo negro en el valle.
El conejo lento ayuda al lobo alto en el bosque.
El caballo llama al pato chico.
El caballo lento ayuda al toro.
El oso viejo sigue al conejo en el bosque.
El zorro chico busca al perro en el parque.
El gato ayuda al lobo chico.
El lobo busca al zorro rojo.
El toro negro llama al oso.
El lobo ve al zorro.
El oso ve al gato.
El toro viejo oye al caballo cansado en el valle.
El pato ve al oso lento en el camino.
El caballo cansado ayuda al conejo.
El zorro alto oye al pato blanco en el pueblo.
El pato viejo ayuda al zorro blanco en el valle.
El pato lento oye al zorro.
El lobo cansado saluda al perro en el valle.
El perro negro ve al caballo rojo en el valle.
El lobo oye al zorro.
El conejo rojo busca al gato rojo.
El zorro ve al oso en el parque.
El caballo llama al toro lento en el campo.
El caballo blanco llama al toro cansado.
El oso viejo oye al lobo.
El caballo ayuda al pato.
El zorro blanco ve al perro en el parque.
El zorro alto busca al caballo viejo en el camino.
El pato ayuda al toro negro en el pueblo.
El zorro viejo busca al perro rojo.
El perro cansado ve al toro rojo.
El conejo cansado sigue al oso negro en el camino.
El caballo busca al zorro en el valle.
El perro ve al conejo blanco.
El perro llama al toro alto en el valle.
El pato alto ayuda al gato lento.
El toro busca al conejo alto en el parque.
El zorro cansado busca al lobo alto.
El toro cansado sigue al caballo en el camino.
El zorro oye al oso negro.
El caballo saluda al oso en el bosque.
El zorro saluda al caballo lento en el camino.
El perro llama al perro en el campo.
El pato sigue al oso negro en el parque.
El pato saluda al perro en el campo.
El gato alto saluda al toro rojo.
El gato cansado busca al caballo alto en el camino.
El perro busca al caballo.
El oso oye al pato.
El oso ve al toro cansado.
El lobo rojo sigue al perro alto en el bosque.
El gato blanco llama al caballo cansado.
El zorro saluda al oso en el camino.
El perro oye al perro.
El caballo llama al conejo lento.
El lobo blanco sigue al conejo chico en el camino.
El oso rojo busca al zorro.
El perro blanco ayuda al oso negro en el parque.
El gato negro ayuda al zorro viejo en el campo.
El pato blanco ve al perro.
El zorro blanco saluda al oso en el pueblo.
El caballo saluda al pato alto.
El pato blanco busca al gato en el parque.
El lobo busca al conejo alto.
El caballo cansado oye al oso en el campo.
El gato lento ve al caballo.
El oso llama al toro en el camino.
El perro lento busca al lobo en el camino.
El pato cansado busca al perro viejo en el parque.
El gato lento llama al caballo en el bosque.
El conejo negro oye al conejo negro.
El toro rojo sigue al lobo rojo en el valle.
El perro rojo sigue al gato en el camino.
El lobo ayuda al conejo.
El oso chico oye al zorro rojo.
El pato alto saluda al perro.
El conejo llama al toro en el parque.
El gato ayuda al pato.
El pato oye al zorro en el parque.
El pato llama al gato en el camino.
El pato llama al toro.
El oso saluda al conejo.
El toro negro sigue al toro.
El caballo sigue al gato chico.
El pato negro ve al oso en el valle.
El conejo alto saluda al conejo en el valle.
El conejo lento sigue al lobo.
El zorro llama al zorro viejo.
El caballo cansado ve al perro chico en el camino.
El oso negro ve al pato chico en el parque.
El gato sigue al zorro en el valle.
El zorro negro ve al conejo.
El zorro rojo ayuda al pato.
El oso negro oye al gato rojo en el camino.
El caballo busca al perro cansado en el camino.
El perro cansado busca al perro.
El caballo rojo ve al toro alto.
El lobo negro ve al caballo chico.
El toro sigue al gato en el pueblo.
El pato negro sigue al conejo rojo.
El oso oye al oso en el parque.
El zorro lento ve al oso alto en el camino.
El perro busca al pato rojo.
El conejo negro llama al gato en el valle.
El caballo saluda al zorro rojo en el parque.
El conejo sigue al conejo.
El zorro oye al lobo cansado.
El toro chico sigue al toro en el parque.
El pato ayuda al oso en el bosque.
El toro ayuda al conejo negro en el valle.
El oso rojo saluda al pato viejo en el campo.
El conejo lento busca al zorro cansado en el valle.
El lobo lento ayuda al pato lento en el bosque.
El perro rojo llama al pato.
El lobo oye al oso cansado en el pueblo.
El oso rojo busca al toro.
El zorro ayuda al gato alto en el campo.
El conejo cansado sigue al gato viejo.
El oso blanco sigue al zorro en el pueblo.
El conejo cansado busca al toro.
El caballo oye al oso.
El pato rojo busca al gato.
El lobo blanco saluda al oso rojo.
El lobo llama al zorro en el campo.
El perro lento oye al zorro negro.
El pato busca al zorro negro en el valle.
El conejo ayuda al zorro.
El pato ayuda al conejo chico.
El conejo oye al pato negro en el campo.
El lobo sigue al gato negro en el parque.
El oso chico busca al zorro viejo.
El conejo cansado ve al perro alto en el pueblo.
El toro saluda al zorro alto.
El conejo busca al zorro.
El oso ve al gato rojo en el camino.
El zorro ayuda al zorro en el camino.
El perro negro busca al pato cansado en el camino.
El perro rojo oye al conejo lento.
El zorro ayuda al lobo lento.
El zorro ve al zorro.
El gato oye al zorro viejo.
El lobo ayuda al zorro alto en el camino.
El toro lento llama al zorro en el campo.
El perro ayuda al pato.
El lobo busca al gato.
El perro ayuda al oso en el valle.
El gato negro ve al caballo en el valle.
El zorro lento llama al perro rojo en el parque.
El toro cansado ayuda al conejo.
El zorro sigue al caballo en el pueblo.
El gato negro llama al caballo en el bosque.
El gato chico ve al toro negro.
El gato llama al pato.
El oso viejo oye al perro.
El caballo cansado oye al toro en el parque.
El zorro ayuda al pato.
El conejo lento ayuda al oso alto.
El conejo sigue al zorro cansado.
El lobo chico llama al caballo viejo en el parque.
El pato llama al lobo cansado.
El gato saluda al oso lento.
El zorro alto saluda al gato negro en el parque.
El gato negro ayuda al zorro lento.
El zorro negro ayuda al zorro.
El oso alto oye al pato blanco.
El gato saluda al lobo en el parque.
El caballo saluda al gato blanco.
El conejo viejo ve al perro.
El gato llama al caballo en el campo.
El lobo negro ve al zorro chico en el bosque.
El caballo negro saluda al perro blanco en el camino.
El caballo ayuda al gato chico.
El pato saluda al toro lento en el bosque.
El oso sigue al oso.
El lobo ve al toro.
El perro viejo saluda al perro en el valle.
El conejo chico oye al oso blanco en el pueblo.
El lobo chico sigue al conejo blanco.
El perro lento busca al zorro en el valle.
El oso cansado sigue al perro negro.
El zorro ve al pato blanco en el parque.
El conejo cansado sigue al conejo.
El gato blanco sigue al zorro chico.
El pato sigue al zorro.
El pato oye al gato viejo.
El oso ve al lobo chico en el parque.
El caballo lento ve al perro viejo en el pueblo.
El perro cansado oye al lobo chico en el camino.
El zorro lento llama al zorro rojo en el camino.
El lobo rojo busca al gato lento.
El conejo blanco ayuda al pato.
El conejo alto sigue al oso lento.
El perro ve al gato.
El lobo sigue al perro en el campo.
El caballo lento oye al perro.
El perro llama al gato lento.
El lobo ayuda al conejo alto en el camino.
El oso sigue al pato.
El caballo ve al caballo blanco.
El zorro rojo sigue al caballo.
El lobo cansado oye al zorro negro en el pueblo.
El lobo rojo ayuda al gato.
El pato ayuda al perro.
El toro blanco ve al perro rojo en el bosque.
El toro viejo ve al lobo en el pueblo.
El gato busca al conejo.
El oso oye al caballo alto en el camino.
El conejo viejo saluda al oso en el camino.
El perro chico busca al oso.
El lobo busca al gato.
El oso busca al conejo rojo.
El gato ayuda al conejo en el pueblo.
El gato blanco llama al zorro viejo.
El caballo sigue al zorro alto.
El lobo rojo ve al conejo chico en el parque.
El perro negro ve al toro lento en el parque.
El toro blanco oye al gato.
El conejo sigue al zorro en el campo.
El lobo busca al gato.
El zorro busca al lobo chico en el valle.
El pato busca al oso en el campo.
El pato saluda al caballo.
El zorro rojo oye al zorro en el pueblo.
El lobo llama al gato lento en el campo.
El pato rojo sigue al caballo lento en el pueblo.
El zorro negro ayuda al gato viejo en el parque.
El oso negro llama al gato.
El pato llama al pato en el pueblo.
El lobo ve al perro blanco en el camino.
El oso llama al perro en el camino.
El perro rojo ayuda al lobo.
El zorro ayuda al pato alto en el valle.
El toro busca al gato en el bosque.
El zorro oye al pato cansado.
El lobo negro busca al caballo.
El pato busca al toro negro en el bosque.
El conejo ve al lobo rojo.
El gato busca al conejo.
El lobo oye al oso rojo.
El oso sigue al caballo chico.
El oso alto oye al caballo en el bosque.
El lobo ve al pato.
El lobo oye al zorro chico.
El oso blanco sigue al gato.
El perro rojo ve al lobo viejo.
El oso chico sigue al caballo negro.
El conejo alto saluda al lobo en el campo.
El toro alto oye al perro chico en el valle.
El oso alto sigue al gato.
El pato viejo ve al pato negro en el valle.
El toro rojo llama al perro.
El oso ve al toro.
El gato llama al conejo viejo.
El lobo busca al conejo lento.
El zorro llama al perro blanco.
El perro saluda al lobo negro.
El oso rojo busca al gato.
El pato viejo busca al oso viejo.
El conejo lento sigue al toro en el camino.
El gato negro sigue al lobo cansado en el parque.
El conejo chico oye al pato en el valle.
El caballo ayuda al perro en el camino.
El gato oye al conejo en el bosque.
El caballo oye al oso viejo.
El toro saluda al oso en el camino.
El oso ve al gato rojo en el valle.
El gato ayuda al perro en el campo.
El gato blanco sigue al lobo rojo.
El gato sigue al perro lento.
El pato lento oye al pato negro en el valle.
El lobo viejo sigue al toro chico.
El zorro ayuda al pato viejo en el campo.
El pato blanco ve al pato en el campo.
El gato lento llama al lobo blanco en el campo.
El pato ve al perro.
El zorro lento sigue al lobo.
El oso ve al toro en el pueblo.
El caballo ayuda al conejo en el parque.
El lobo ayuda al perro en el bosque.
El zorro alto ayuda al conejo en el parque.
El zorro saluda al gato chico en el valle.
El lobo oye al pato chico en el campo.
El oso llama al gato.
El oso oye al zorro.
El toro viejo saluda al perro viejo.
El perro viejo busca al pato.
El lobo sigue al caballo en el camino.
El zorro oye al toro en el bosque.
El gato negro oye al conejo blanco.
El toro saluda al pato.
El oso busca al oso.
El gato alto ve al toro chico en el bosque.
El toro oye al lobo cansado en el bosque.
El gato sigue al oso.
El gato sigue al caballo alto.
El toro lento oye al gato.
El caballo viejo oye al zorro cansado en el parque.
El oso cansado saluda al conejo en el camino.
El gato llama al caballo rojo.
El perro busca al oso chico en el campo.
El zorro negro ayuda al toro alto.
El lobo oye al caballo negro.
El lobo lento saluda al toro alto en el camino.
El conejo chico ve al pato.
El lobo oye al toro negro en el pueblo.
El oso busca al perro en el pueblo.
El oso saluda al gato en el valle.
El conejo alto llama al perro rojo.
El perro rojo llama al toro rojo.
El caballo lento saluda al toro.
El zorro alto ve al conejo negro en el camino.
El caballo blanco sigue al oso negro.
El conejo busca al pato rojo en el parque.
El oso viejo oye al gato en el bosque.
El pato ve al perro.
El caballo alto saluda al caballo chico.
El toro blanco llama al zorro.
El oso saluda al perro.
El oso cansado llama al toro rojo.
El pato blanco ayuda al caballo viejo.
El caballo negro busca al lobo alto en el pueblo.
El caballo blanco oye al lobo.
El toro viejo ayuda al oso viejo.
El oso cansado saluda al perro viejo.
El pato rojo oye al conejo en el camino.
El pato ayuda al gato chico en el valle.
El gato rojo ayuda al zorro en el camino.
El conejo blanco sigue al toro blanco.
El pato busca al conejo.
El gato lento sigue al toro.
El perro ve al perro viejo en el valle.
El gato rojo ve al zorro alto.
El gato llama al pato cansado.
El gato busca al lobo.
El pato lento sigue al perro rojo.
El zorro rojo ayuda al lobo viejo.
El oso lento ayuda al zorro.
El pato sigue al perro viejo.
El pato ve al zorro.
El lobo sigue al oso en el campo.
El toro blanco ve al lobo en el valle.
El oso sigue al conejo alto en el campo.
El oso ve al oso cansado.
El caballo cansado oye al pato viejo en el bosque.
El caballo llama al conejo en el pueblo.
El conejo ayuda al lobo alto en el valle.
El conejo saluda al oso.
El conejo oye al conejo en el campo.
El pato busca al pato negro.
El toro lento sigue al toro.
El toro ayuda al toro en el campo.
El pato sigue al lobo negro.
El caballo blanco llama al gato negro.
El oso rojo oye al gato rojo en el camino.
El lobo busca al gato en el pueblo.
El conejo lento llama al perro en el pueblo.
El toro oye al gato en el valle.
El lobo cansado ve al gato rojo en el pueblo.
El toro llama al toro.
El caballo ve al lobo chico.
El conejo lento oye al caballo chico en el camino.
El lobo oye al conejo en el camino.
El caballo oye al caballo chico en el parque.
El gato alto saluda al perro en el parque.
El oso oye al oso lento.
El toro oye al toro chico.
El zorro oye al perro en el camino.
El zorro ayuda al toro.
El toro chico saluda al zorro rojo.
El lobo chico sigue al gato blanco en el parque.
El lobo rojo sigue al caballo en el campo.
El pato busca al lobo rojo.
El toro rojo busca al conejo rojo en el bosque.
El lobo cansado oye al lobo chico en el parque.
El oso busca al conejo.
El conejo blanco busca al lobo.
El oso ayuda al zorro.
El conejo sigue al zorro blanco en el parque.
El zorro ayuda al caballo en el bosque.
El toro rojo ve al caballo.
El lobo ve al conejo.
El zorro chico ve al zorro.
El conejo viejo llama al conejo negro en el campo.
El caballo oye al pato blanco.
El lobo rojo busca al caballo en el campo.
El lobo alto busca al lobo en el camino.
El zorro blanco llama al lobo blanco en el valle.
El zorro llama al toro en el bosque.
El toro chico llama al zorro en el bosque.
El pato llama al lobo en el camino.
El lobo sigue al oso en el parque.
El perro ve al pato.
El conejo blanco llama al caballo viejo.
El conejo chico oye al gato en el campo.
El gato negro busca al conejo lento.
El caballo blanco busca al perro cansado en el camino.
El oso llama al toro viejo en el valle.
El zorro llama al oso negro.
El caballo rojo ve al gato chico en el parque.
El zorro sigue al pato lento en el camino.
El lobo negro llama al conejo.
El toro sigue al conejo alto en el bosque.
El zorro negro busca al perro chico.
El gato llama al toro chico.
El zorro sigue al oso.
El oso llama al oso en el campo.
El perro sigue al perro en el pueblo.
El toro llama al gato alto en el valle.
El zorro ayuda al toro viejo en el camino.
El lobo cansado saluda al conejo.
El oso ve al pato negro en el pueblo.
El caballo negro ve al caballo en el camino.
El caballo oye al oso negro.
El pato lento saluda al perro.
El gato saluda al conejo.
El toro alto ayuda al perro blanco.
El perro saluda al lobo.
El lobo lento saluda al zorro en el parque.
El pato alto ayuda al conejo blanco en el campo.
El pato blanco ve al conejo rojo en el camino.
El caballo cansado llama al caballo en el parque.
El gato cansado oye al caballo blanco en el valle.
El pato saluda al pato viejo.
El perro ayuda al oso.
El pato saluda al toro.
El perro negro busca al perro en el parque.
El conejo sigue al oso.
El zorro saluda al oso en el parque.
El perro oye al lobo viejo.
El conejo ayuda al oso.
El pato viejo llama al pato cansado en el parque.
El pato ve al conejo.
El caballo negro sigue al toro en el parque.
El caballo ve al perro.
El lobo negro ayuda al zorro blanco en el valle.
El toro busca al conejo blanco en el valle.
El zorro viejo ayuda al perro alto.
El zorro ayuda al pato viejo en el valle.
El gato viejo ve al toro en el valle.
El gato blanco ve al toro.
El zorro rojo oye al perro blanco en el bosque.
El conejo cansado oye al caballo blanco.
El pato blanco ve al caballo chico en el valle.
El oso oye al lobo.
El oso busca al gato.
El zorro busca al toro lento en el parque.
El caballo oye al caballo en el pueblo.
El perro chico saluda al gato blanco en el bosque.
El pato busca al oso en el valle.
El gato busca al conejo negro.
El zorro negro ve al caballo en el camino.
El pato alto oye al gato.
El conejo lento busca al pato viejo en el parque.
El perro cansado llama al oso.
El perro ve al gato.
El lobo oye al zorro.
El oso llama al lobo chico en el camino.
El gato busca al pato en el valle.
El caballo saluda al toro en el parque.
El caballo negro llama al conejo cansado en el pueblo.
El pato ayuda al oso.
El zorro ayuda al zorro cansado.
El conejo llama al oso chico en el camino.
El lobo lento llama al caballo viejo en el bosque.
El zorro saluda al perro.
El lobo blanco oye al zorro en el parque.
El lobo negro sigue al perro.
El oso chico oye al caballo viejo.
El zorro oye al caballo.
El perro llama al toro en el valle.
El zorro saluda al oso rojo.
El conejo cansado ve al lobo en el valle.
El caballo ve al perro.
El lobo saluda al conejo lento.
El caballo rojo ayuda al gato en el campo.
El lobo cansado ayuda al perro en el camino.
El perro sigue al toro viejo.
El oso chico llama al zorro chico en el valle.
El oso viejo oye al zorro cansado en el camino.
El gato rojo llama al toro chico en el campo.
El pato negro sigue al gato en el valle.
El oso lento ve al perro rojo en el campo.
El caballo busca al oso chico.
El oso llama al oso.
El oso chico oye al pato blanco en el valle.
El caballo busca al conejo negro.
El conejo rojo busca al conejo blanco.
El lobo sigue al zorro viejo en el campo.
El oso sigue al toro blanco en el camino.
El perro llama al oso rojo en el campo.
El toro busca al caballo lento en el camino.
El pato cansado busca al zorro.
El toro ve al pato.
El perro sigue al zorro chico.
El caballo busca al perro en el pueblo.
El caballo chico llama al lobo en el camino.
El caballo viejo busca al pato blanco en el valle.
El perro sigue al pato chico.
El perro cansado oye al toro rojo en el valle.
El toro rojo sigue al zorro cansado.
El gato llama al conejo lento.
El oso llama al perro negro.
El zorro ayuda al lobo chico.
El oso lento sigue al zorro cansado.
El perro oye al pato viejo en el pueblo.
El lobo blanco ve al conejo lento.
El gato cansado ayuda al pato chico.
El lobo sigue al oso blanco en el camino.
El zorro ayuda al toro en el pueblo.
El lobo negro llama al oso.
El caballo negro ve al oso cansado en el camino.
El gato blanco oye al zorro en el bosque.
El toro rojo busca al lobo en el campo.
El gato saluda al caballo en el camino.
El oso ayuda al oso chico en el campo.
El pato saluda al caballo.
El caballo oye al lobo negro en el bosque.
El perro cansado ayuda al gato.
El oso oye al pato en el pueblo.
El caballo alto ve al zorro en el campo.
El pato blanco oye al toro en el bosque.
El perro oye al oso alto en el parque.
El perro saluda al perro alto en el bosque.
El zorro blanco ayuda al caballo en el parque.
El zorro viejo ve al pato.
El oso negro llama al oso en el valle.
El oso saluda al gato en el campo.
El oso rojo ayuda al zorro negro.
El caballo ve al gato en el valle.
El oso sigue al caballo.
El gato negro oye al perro en el pueblo.
El lobo sigue al oso en el bosque.
El zorro chico saluda al pato viejo en el campo.
El caballo ve al conejo blanco.
El perro rojo ayuda al oso alto en el pueblo.
El zorro busca al caballo.
El pato oye al oso en el parque.
El perro cansado llama al caballo.
El pato ve al oso cansado en el campo.
El conejo negro sigue al gato.
El conejo saluda al lobo rojo.
El conejo chico oye al caballo en el parque.
El toro oye al gato cansado.
El zorro lento ve al lobo.
El pato llama al perro.
El pato cansado busca al perro blanco en el campo.
El zorro negro sigue al caballo chico.
El perro chico ayuda al gato.
El lobo viejo oye al perro lento en el valle.
El oso busca al conejo.
El pato saluda al lobo.
El lobo ve al toro en el campo.
El perro alto oye al oso en el valle.
El lobo negro ve al oso negro.
El pato lento ve al pato.
El zorro busca al conejo blanco.
El oso ayuda al conejo.
El conejo oye al perro rojo en el pueblo.
El zorro ve al gato en el bosque.
El toro alto saluda al lobo blanco en el camino.
El caballo sigue al gato en el bosque.
El caballo busca al oso blanco.
El lobo ve al oso.
El conejo negro oye al conejo en el valle.
El conejo lento ve al oso.
El lobo negro sigue al oso.
El toro alto ayuda al zorro.
El zorro sigue al zorro rojo en el bosque.
El pato viejo ve al caballo lento en el parque.
El caballo negro ve al gato.
El gato busca al zorro negro.
El lobo cansado ve al toro blanco.
El toro llama al caballo lento.
El conejo lento busca al oso en el camino.
El oso sigue al caballo lento en el campo.
El conejo sigue al lobo rojo.
El caballo blanco sigue al toro rojo en el valle.
El pato saluda al caballo alto.
El caballo viejo oye al gato negro en el campo.
El zorro saluda al perro alto en el pueblo.
El oso llama al oso en el bosque.
El caballo ayuda al pato rojo.
El pato busca al conejo en el pueblo.
El caballo negro oye al lobo en el campo.
El conejo alto sigue al oso en el pueblo.
El conejo alto ve al toro.
El toro llama al pato en el campo.
El lobo saluda al lobo lento.
El caballo sigue al lobo en el pueblo.
El pato busca al caballo lento.
El conejo lento saluda al pato cansado en el camino.
El zorro ayuda al zorro.
El caballo llama al zorro cansado en el pueblo.
El zorro sigue al pato en el pueblo.
El toro alto sigue al zorro.
El perro busca al gato.
El zorro viejo ve al caballo alto.
El perro ayuda al lobo rojo en el camino.
El gato blanco oye al zorro alto.
El caballo saluda al oso alto.
El perro busca al oso rojo en el camino.
El toro rojo ve al pato en el valle.
El pato oye al perro rojo en el pueblo.
El pato oye al pato.
El gato saluda al conejo viejo.
El caballo chico llama al zorro en el pueblo.
El gato rojo saluda al lobo lento en el parque.
El caballo cansado oye al gato en el bosque.
El gato chico oye al zorro blanco.
El caballo viejo oye al perro chico.
El pato negro busca al pato en el campo.
El conejo busca al oso.
El oso chico sigue al oso en el campo.
El toro sigue al gato blanco.
El toro alto oye al caballo.
El perro cansado sigue al zorro.
El zorro viejo sigue al pato en el pueblo.
El toro alto ayuda al pato.
El conejo saluda al lobo.
El caballo ve al oso.
El perro lento ayuda al lobo alto.
El conejo ayuda al pato cansado en el camino.
El conejo lento sigue al caballo en el bosque.
El conejo alto oye al pato viejo en el campo.
El perro sigue al oso.
El lobo ve al conejo.
El oso negro sigue al lobo en el pueblo.
El pato saluda al perro rojo en el valle.
El caballo ayuda al gato en el campo.
El perro ve al caballo blanco en el pueblo.
El caballo llama al zorro.
El lobo ve al perro rojo en el pueblo.
El gato saluda al zorro alto en el parque.
El pato cansado ve al zorro chico en el pueblo.
El caballo sigue al conejo en el camino.
El gato sigue al conejo cansado.
El zorro saluda al gato.
El perro ayuda al toro lento en el valle.
El perro ve al pato chico en el bosque.
El lobo negro saluda al lobo cansado.
El lobo ayuda al perro en el parque.
El zorro alto ayuda al zorro rojo en el valle.
El conejo ve al pato chico en el valle.
El caballo ayuda al perro viejo.
El gato oye al zorro en el camino.
El zorro saluda al caballo cansado en el camino.
El gato llama al gato en el campo.
El toro saluda al lobo.
El perro ve al pato chico.
El lobo sigue al caballo rojo en el valle.
El gato rojo sigue al caballo.
El perro sigue al oso.
El gato oye al gato blanco.
El conejo viejo ve al gato.
El perro ayuda al zorro en el parque.
El caballo alto oye al oso en el campo.
El lobo ayuda al pato viejo.
El oso alto sigue al perro.
El caballo rojo llama al perro rojo.
El toro lento llama al toro.
El conejo saluda al perro lento en el campo.
El pato ve al pato.
El gato negro busca al gato en el camino.
El toro negro llama al oso cansado.
El toro blanco oye al gato.
El zorro alto ayuda al conejo.
El conejo blanco ayuda al pato.
El toro blanco oye al toro viejo en el campo.
El lobo busca al lobo.
El conejo blanco ayuda al oso cansado en el parque.
El pato busca al zorro en el campo.
El zorro oye al lobo.
El caballo llama al oso blanco en el parque.
El conejo negro ve al conejo alto.
El toro llama al caballo blanco en el parque.
El conejo ve al conejo negro.
El gato sigue al caballo lento.
El pato ayuda al oso en el bosque.
El pato cansado saluda al lobo en el parque.
El conejo alto oye al oso chico en el bosque.
El caballo llama al gato negro.
El conejo sigue al gato rojo.
El zorro oye al zorro.
El oso chico ve al conejo en el campo.
El conejo sigue al zorro negro.
El gato blanco llama al caballo alto en el bosque.
El pato viejo sigue al gato cansado en el bosque.
El pato cansado oye al toro blanco.
El toro chico llama al conejo.
El conejo saluda al zorro.
El perro oye al caballo.
El gato ve al toro blanco en el pueblo.
El zorro sigue al oso viejo.
El caballo lento llama al oso en el bosque.
El oso ve al zorro.
El oso oye al lobo rojo.
El lobo viejo llama al oso en el camino.
El oso negro oye al caballo rojo en el bosque.
El lobo oye al oso en el parque.
El lobo ve al toro blanco.
El toro negro llama al toro.
El toro saluda al zorro en el bosque.
El lobo cansado saluda al lobo viejo.
El perro llama al pato.
El caballo sigue al perro negro.
El conejo cansado oye al caballo lento.
El zorro rojo busca al caballo viejo.
El conejo blanco llama al oso negro.
El toro busca al oso en el campo.
El perro busca al pato.
El perro llama al pato.
El caballo chico llama al zorro rojo.
El caballo ve al toro viejo en el camino.
El conejo lento oye al perro chico.
El caballo oye al oso en el parque.
El oso ayuda al perro chico.
El perro busca al caballo alto.
El conejo alto busca al caballo negro en el bosque.
El zorro cansado ayuda al gato.
El oso viejo ayuda al gato.
El lobo ve al zorro viejo.
El zorro ve al gato negro.
El perro ayuda al gato lento.
El perro llama al pato cansado.
El conejo viejo sigue al zorro.
El pato lento sigue al zorro chico.
El pato alto saluda al zorro negro.
El perro alto ve al zorro.
El caballo ayuda al conejo en el bosque.
El perro ayuda al pato negro en el pueblo.
El conejo lento oye al gato cansado.
El caballo llama al gato.
El perro lento llama al pato.
El caballo alto saluda al pato blanco.
El caballo oye al pato alto en el pueblo.
El oso blanco saluda al lobo negro en el pueblo.
El caballo cansado saluda al pato negro en el parque.
El gato busca al caballo.
El caballo saluda al perro alto en el bosque.
El caballo viejo busca al perro rojo en el pueblo.
El pato blanco busca al toro.
El caballo oye al oso en el camino.
El lobo cansado llama al gato en el camino.
El lobo llama al pato en el valle.
El caballo chico busca al caballo chico.
El zorro llama al caballo negro.
El toro rojo ve al oso en el campo.
El caballo rojo ve al oso.
El pato chico sigue al lobo en el campo.
El zorro ayuda al pato en el bosque.
El conejo ayuda al pato cansado en el bosque.
El conejo sigue al lobo chico en el camino.
El caballo llama al caballo.
El conejo alto ve al gato en el camino.
El perro ayuda al conejo alto en el valle.
El zorro negro ayuda al conejo viejo en el camino.
El oso lento ve al lobo en el campo.
El oso sigue al oso alto.
El gato rojo llama al perro en el parque.
El caballo viejo ve al gato blanco.
El gato blanco ayuda al conejo en el bosque.
El zorro blanco oye al lobo lento en el parque.
El toro llama al pato.
El lobo alto llama al conejo.
El caballo viejo busca al oso.
El conejo ayuda al conejo chico.
El zorro ayuda al conejo en el camino.
El gato chico saluda al perro.
El caballo rojo ve al pato negro.
El caballo chico ayuda al perro.
El zorro oye al lobo en el bosque.
El toro alto oye al zorro cansado.
El toro sigue al pato en el bosque.
El lobo rojo ayuda al caballo.
El pato cansado saluda al gato cansado en el valle.
El pato rojo saluda al caballo negro en el pueblo.
El gato sigue al gato.
El oso rojo saluda al gato en el camino.
El lobo blanco llama al lobo viejo en el valle.
El zorro chico oye al caballo cansado en el parque.
El oso oye al lobo cansado en el bosque.
El conejo llama al zorro cansado en el camino.
El conejo llama al conejo negro en el campo.
El oso sigue al conejo rojo en el pueblo.
El caballo sigue al perro viejo.
El perro sigue al oso negro.
El zorro blanco ayuda al gato rojo en el camino.
El oso chico ve al zorro alto.
El perro chico ayuda al caballo cansado.
El oso llama al conejo en el parque.
El gato sigue al perro negro en el bosque.
El pato blanco ve al conejo.
El oso alto sigue al conejo en el pueblo.
El pato negro busca al gato alto en el camino.
El zorro saluda al lobo en el campo.
El oso saluda al gato.
El pato rojo ve al lobo lento en el campo.
El zorro blanco oye al lobo blanco.
El lobo cansado busca al gato rojo.
El conejo cansado ve al oso cansado.
El toro busca al oso blanco.
El toro viejo ayuda al conejo en el valle.
El zorro ve al conejo.
El toro busca al pato rojo en el valle.
El gato viejo saluda al lobo viejo.
El gato ve al conejo en el parque.
El gato ayuda al gato cansado en el campo.
El lobo llama al gato negro en el valle.
El oso negro oye al gato.
El caballo ve al caballo en el bosque.
El conejo chico ayuda al pato.
El toro blanco llama al pato.
El pato saluda al pato cansado.
El pato blanco saluda al pato en el campo.
El conejo busca al gato cansado.
El caballo llama al caballo en el pueblo.
El gato ve al gato cansado.
El conejo blanco saluda al gato.
El caballo busca al perro lento.
El caballo ve al gato.
El caballo busca al perro.
El lobo ve al lobo viejo en el campo.
El oso ayuda al oso en el bosque.
El zorro viejo sigue al perro.
El conejo oye al gato viejo.
El toro busca al toro blanco en el bosque.
El conejo negro ayuda al gato cansado.
El caballo alto llama al pato en el bosque.
El toro llama al zorro en el camino.
El pato busca al lobo.
El perro llama al toro cansado en el bosque.
El gato cansado saluda al perro.
El oso ayuda al conejo.
El toro negro llama al zorro negro.
El conejo blanco busca al conejo alto.
El gato rojo ayuda al toro chico en el campo.
El gato negro llama al gato en el camino.
El pato sigue al pato blanco en el bosque.
El oso ayuda al zorro.
El toro ve al zorro lento en el camino.
El gato ve al lobo rojo en el valle.
El conejo chico saluda al gato alto.
El perro chico ayuda al conejo.
El toro sigue al gato.
El perro negro oye al conejo en el bosque.
El zorro negro llama al oso.
El conejo ayuda al lobo.
El zorro rojo llama al lobo alto.
El pato lento saluda al toro cansado.
El caballo negro sigue al oso.
El gato ve al perro negro.
El oso viejo sigue al zorro.
El caballo viejo llama al conejo lento en el parque.
El conejo ve al zorro en el campo.
El caballo negro ve al gato lento.
El caballo ve al lobo chico.
El oso oye al oso viejo.
El gato negro llama al toro en el valle.
El toro ve al toro blanco.
El lobo cansado ayuda al pato alto.
El lobo blanco busca al lobo en el valle.
El toro busca al caballo.
El toro sigue al caballo.
El oso alto saluda al pato negro en el valle.
El pato lento busca al oso.
El zorro cansado ayuda al pato.
El caballo saluda al lobo viejo.
El gato cansado oye al pato.
El pato blanco sigue al lobo viejo.
El perro negro oye al conejo.
El conejo saluda al toro chico.
El zorro sigue al pato negro en el pueblo.
El conejo saluda al lobo en el valle.
El conejo oye al conejo en el camino.
El gato chico sigue al perro alto en el pueblo.
El oso llama al conejo en el bosque.
El perro sigue al caballo en el bosque.
El caballo cansado ve al toro negro.
El lobo oye al gato blanco.
El perro llama al pato en el camino.
El zorro chico sigue al perro cansado en el bosque.
El pato ayuda al perro en el parque.
El zorro lento ayuda al caballo en el pueblo.
El pato chico sigue al gato lento en el valle.
El perro busca al lobo.
El zorro sigue al caballo.
El lobo oye al toro cansado.
El toro lento busca al oso rojo.
El conejo ve al gato.
El toro ve al zorro negro en el parque.
El toro cansado ayuda al lobo en el pueblo.
El pato blanco sigue al toro alto.
El lobo blanco saluda al toro en el bosque.
El oso chico oye al lobo.
El pato ayuda al gato.
El oso sigue al lobo blanco.
El caballo ayuda al caballo chico.
El caballo llama al toro en el bosque.
El perro alto llama al perro blanco.
El toro busca al pato en el pueblo.
El gato blanco ve al gato.
El lobo busca al conejo.
El conejo negro sigue al lobo en el parque.
El conejo cansado sigue al pato alto en el campo.
El oso alto ayuda al caballo en el campo.
El perro cansado busca al caballo viejo en el valle.
El toro alto saluda al pato cansado en el parque.
El caballo ve al oso blanco.
El gato negro ayuda al perro en el pueblo.
El oso viejo ayuda al caballo blanco.
El zorro ve al zorro.
El zorro ayuda al toro en el camino.
El oso saluda al toro.
El zorro saluda al conejo.
El conejo ayuda al lobo en el valle.
El zorro alto sigue al perro en el valle.
El gato negro llama al toro.
El toro ayuda al gato en el parque.
El toro saluda al caballo.
El oso ayuda al toro en el bosque.
El gato alto oye al perro alto en el parque.
El conejo ayuda al lobo en el campo.
El perro alto ayuda al oso lento en el parque.
El lobo llama al zorro cansado.
El perro ve al caballo viejo en el parque.
El perro ve al zorro en el parque.
El gato ve al perro en el bosque.
El perro alto saluda al conejo en el pueblo.
El pato chico sigue al caballo.
El conejo lento oye al perro en el valle.
El caballo viejo oye al lobo en el camino.
El lobo chico sigue al gato chico en el valle.
El caballo ayuda al perro cansado en el parque.
El caballo lento saluda al zorro cansado.
El gato sigue al zorro en el parque.
El toro cansado busca al zorro alto.
El conejo cansado ayuda al caballo viejo en el valle.
El pato oye al toro cansado.
El toro saluda al caballo blanco.
El gato blanco llama al pato negro en el parque.
El perro blanco saluda al zorro alto.
El toro negro saluda al gato alto.
El lobo cansado ayuda al oso lento.
El gato negro ve al gato.
El toro llama al oso negro en el camino.
El zorro ayuda al pato en el campo.
El zorro chico ve al toro cansado.
El lobo sigue al caballo rojo.
El conejo alto llama al pato alto en el pueblo.
El pato alto busca al conejo blanco en el valle.
El conejo ve al gato.
El perro rojo busca al lobo.
El gato cansado ayuda al caballo blanco.
El caballo cansado ayuda al pato.
El toro sigue al pato alto en el parque.
El conejo blanco llama al toro blanco en el camino.
El toro ve al conejo en el parque.
El conejo busca al zorro cansado en el pueblo.
El gato chico sigue al pato en el camino.
El zorro cansado busca al perro.
El caballo oye al toro.
El pato ve al oso en el bosque.
El caballo blanco oye al oso.
El pato sigue al toro en el valle.
El pato blanco oye al pato.
El caballo lento sigue al caballo negro.
El gato busca al gato negro en el campo.
El caballo sigue al caballo cansado en el camino.
El caballo chico ve al lobo.
El toro llama al perro.
El caballo alto oye al pato viejo en el campo.
El conejo sigue al lobo rojo en el pueblo.
El gato negro oye al oso.
El conejo saluda al pato.
El lobo saluda al pato.
El zorro llama al caballo lento en el pueblo.
El zorro viejo sigue al gato en el pueblo.
El pato alto ayuda al oso.
El zorro busca al conejo blanco.
El conejo alto ayuda al lobo chico en el parque.
El perro ve al oso en el bosque.
El gato blanco busca al lobo alto.
El toro lento ve al pato.
El lobo busca al pato.
El conejo ve al oso lento en el camino.
El conejo alto sigue al perro en el pueblo.
El conejo chico ayuda al gato.
El oso saluda al perro blanco.
El oso sigue al perro viejo.
El pato chico ve al zorro en el campo.
El toro ve al gato.
El oso oye al lobo.
El toro viejo ve al pato en el bosque.
El oso ve al zorro negro.
El pato sigue al zorro lento en el campo.
El zorro saluda al oso blanco en el camino.
El lobo alto saluda al pato lento en el parque.
El gato ayuda al perro rojo.
El toro lento ayuda al lobo lento en el parque.
El zorro lento saluda al perro en el bosque.
El toro lento llama al lobo en el valle.
El oso chico sigue al pato en el campo.
El lobo cansado llama al perro.
El zorro cansado saluda al conejo.
El conejo viejo saluda al oso.
El perro busca al perro.
El perro busca al conejo.
El conejo alto ayuda al caballo en el valle.
El pato lento sigue al pato viejo.
El pato blanco llama al pato en el pueblo.
El pato saluda al oso.
El conejo llama al oso en el pueblo.
El pato alto saluda al caballo en el camino.
El oso lento ve al conejo en el pueblo.
El conejo lento oye al gato en el parque.
El gato alto ayuda al zorro chico en el camino.
El lobo blanco saluda al toro viejo.
El lobo llama al pato en el camino.
El lobo ayuda al zorro chico en el camino.
El lobo viejo saluda al toro blanco.
El caballo oye al lobo.
El toro busca al perro cansado en el campo.
El perro llama al perro.
El gato blanco busca al perro.
El caballo busca al gato.
El pato saluda al caballo.
El gato saluda al perro.
El gato negro oye al conejo.
El gato negro busca al oso rojo en el bosque.
El oso oye al toro viejo.
El lobo ayuda al zorro negro.
El lobo alto busca al perro.
El gato lento ayuda al gato viejo en el campo.
El conejo lento ayuda al lobo rojo en el campo.
El oso saluda al pato en el campo.
El pato negro saluda al toro viejo en el bosque.
El pato lento sigue al zorro negro.
El conejo viejo ayuda al toro en el campo.
El caballo oye al conejo en el campo.
El caballo cansado sigue al conejo en el parque.
El conejo chico oye al oso.
El caballo ve al oso viejo en el campo.
El caballo saluda al oso.
El oso busca al toro alto en el camino.
El caballo alto oye al toro chico.
El lobo rojo saluda al zorro rojo en el pueblo.
El toro sigue al caballo negro en el parque.
El pato lento ve al caballo negro en el parque.
El lobo ayuda al toro lento en el campo.
El oso llama al caballo en el campo.
El lobo rojo oye al zorro en el campo.
El oso lento llama al lobo en el campo.
El caballo llama al perro en el valle.
El lobo rojo ayuda al lobo en el parque.
El gato viejo ayuda al toro en el pueblo.
El perro alto llama al caballo.
El gato cansado oye al perro.
El zorro lento llama al lobo.
El perro alto saluda al conejo viejo en el valle.
El pato chico busca al toro blanco.
El oso busca al conejo chico.
El lobo viejo oye al perro cansado.
El lobo ve al gato.
El pato alto ve al pato blanco.
El oso ve al perro rojo.
El gato sigue al perro en el campo.
El conejo alto sigue al perro alto en el valle.
El conejo llama al zorro cansado.
El conejo ayuda al conejo en el camino.
El gato saluda al perro rojo en el parque.
El perro ayuda al pato negro en el bosque.
El toro lento ve al perro viejo.
El perro busca al lobo en el pueblo.
El pato viejo ayuda al pato cansado.
El toro negro busca al toro en el campo.
El pato ayuda al toro viejo en el campo.
El pato viejo busca al pato en el valle.
El gato oye al zorro chico en el pueblo.
El toro blanco sigue al zorro chico.
El zorro negro ayuda al lobo negro en el pueblo.
El conejo rojo llama al oso.
El pato oye al pato en el valle.
El caballo rojo ayuda al toro viejo en el valle.
El zorro cansado llama al gato negro en el camino.
El lobo rojo busca al lobo.
El toro lento saluda al lobo.
El gato ayuda al toro blanco.
El perro lento ve al zorro en el valle.
El lobo chico llama al toro en el parque.
El gato oye al pato alto en el valle.
El toro busca al toro viejo.
El zorro blanco saluda al perro lento.
El toro lento sigue al conejo.
El gato busca al zorro blanco.
El gato ve al perro en el pueblo.
El caballo lento busca al pato blanco.
El perro chico llama al gato chico.
El perro oye al lobo rojo en el bosque.
El pato ve al zorro rojo en el bosque.
El pato lento saluda al zorro viejo.
El pato ve al zorro en el camino.
El conejo ayuda al lobo blanco en el valle.
El pato saluda al toro en el camino.
El caballo llama al pato rojo.
El caballo oye al pato.
El conejo alto ayuda al oso.
El caballo viejo oye al caballo en el camino.
El lobo lento oye al perro en el parque.
El perro saluda al gato chico en el campo.
El toro ve al gato alto en el valle.
El perro busca al oso rojo en el camino.
El conejo ayuda al lobo.
El conejo saluda al pato blanco en el bosque.
El perro negro ve al pato negro.
El caballo ve al oso.
El oso ayuda al zorro chico.
El gato rojo busca al conejo.
El gato alto busca al toro lento.
El conejo llama al gato.
El gato cansado ve al toro lento.
El oso oye al perro.
El oso ve al toro.
El caballo rojo sigue al oso lento.
El zorro busca al conejo viejo en el pueblo.
El lobo lento ve al caballo rojo.
El zorro rojo saluda al lobo.
El lobo oye al caballo en el valle.
El caballo ayuda al gato blanco en el parque.
El conejo oye al conejo en el pueblo.
El zorro blanco ve al lobo negro en el pueblo.
El lobo blanco sigue al perro en el parque.
El zorro blanco oye al caballo.
El pato chico llama al perro cansado.
El perro chico saluda al oso rojo.
El caballo viejo oye al caballo alto.
El zorro blanco sigue al pato alto en el campo.
El perro cansado sigue al gato alto.
